// What a kernel needs of the host that runs it on the CPU.
#pragma once

namespace rig {

// Runs one invocation. The kernel's own file defines it.
void invoke();

// Where the running invocation is.
struct Place {
    unsigned workgroup[3];
    unsigned grid[3];
    unsigned invocation;
    unsigned subgroup_size;
};
extern Place place;

// The bytes that are bound to a slot.
void* buffer(int slot);

// The workgroup variable that is declared on this line.
void* workgroup_memory(int line, unsigned long size);

// Returns once every invocation of the workgroup has called it.
void barrier();

// D = A·B + C on row-major square matrices. It is here because the host is optimised.
void multiply_add(int side, float* d, const _Float16* a, const _Float16* b, const float* c);

}  // namespace rig
