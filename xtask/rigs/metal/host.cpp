// Runs one dispatch on the CPU: KERNEL THREADS SUBGROUP_SIZE X Y Z, in a folder that has a file for
// each bound slot. The invocations of a workgroup are fibers, which switch at barriers.
#include "host.h"

#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace rig {

Place place;

namespace {

constexpr size_t STACK_BYTES = 512 << 10;
constexpr int LARGEST_SIDE = 16;

struct Allocation {
    char* bytes;
    size_t size;
};

struct Fiber {
    ucontext_t context;
    bool finished;
};

std::map<int, Allocation> buffers;
std::map<int, void*> workgroup_variables;
std::vector<Fiber> fibers;
ucontext_t scheduler;

void run_fiber() {
    invoke();
    fibers[place.invocation].finished = true;
}

// Odd workgroups run their invocations backwards, so that a missing barrier shows in either direction.
void run_workgroup(char* stacks, bool backwards) {
    const unsigned threads = fibers.size();
    for (unsigned i = 0; i < threads; i++) {
        ucontext_t& context = fibers[i].context;
        getcontext(&context);
        context.uc_stack = {stacks + i * STACK_BYTES, 0, STACK_BYTES};
        context.uc_link = &scheduler;
        makecontext(&context, run_fiber, 0);
        // Otherwise AddressSanitizer clears what it knows of the stack at every switch.
        context.uc_stack = {};
        fibers[i].finished = false;
    }
    for (unsigned finished = 0; finished < threads;) {
        for (unsigned turn = 0; turn < threads; turn++) {
            place.invocation = backwards ? threads - 1 - turn : turn;
            swapcontext(&scheduler, &fibers[place.invocation].context);
            finished += fibers[place.invocation].finished;
        }
        if (finished > 0 && finished < threads) {
            fputs("error: only some invocations reach a barrier\n", stderr);
            exit(1);
        }
    }
    for (const auto& [line, memory] : workgroup_variables) {
        free(memory);
    }
    workgroup_variables.clear();
}

}  // namespace

// Each binding is an allocation of exactly its size. A slot with no file is empty.
void* buffer(int slot) {
    if (!buffers.contains(slot)) {
        std::ifstream file(std::to_string(slot), std::ios::binary | std::ios::ate);
        const size_t size = file ? size_t(file.tellg()) : 0;
        buffers[slot] = {static_cast<char*>(malloc(size)), size};
        file.seekg(0).read(buffers[slot].bytes, size);
    }
    return buffers[slot].bytes;
}

// Workgroup memory starts as NaN.
void* workgroup_memory(int line, unsigned long size) {
    void*& memory = workgroup_variables[line];
    if (!memory) {
        memory = memset(malloc(size), 0xFF, size);
    }
    return memory;
}

void barrier() { swapcontext(&fibers[place.invocation].context, &scheduler); }

__attribute__((no_sanitize("address", "undefined")))
void multiply_add(int side, float* d, const _Float16* a, const _Float16* b, const float* c) {
    for (int row = 0; row < side; row++) {
        float sums[LARGEST_SIDE];
        memcpy(sums, c + row * side, side * sizeof(float));
        for (int k = 0; k < side; k++) {
            for (int column = 0; column < side; column++) {
                sums[column] += float(a[row * side + k]) * float(b[k * side + column]);
            }
        }
        memcpy(d + row * side, sums, side * sizeof(float));
    }
}

}  // namespace rig

int main(int, char** args) {
    using namespace rig;
    fibers.resize(atoi(args[1]));
    place.subgroup_size = atoi(args[2]);
    for (int axis = 0; axis < 3; axis++) {
        place.grid[axis] = atoi(args[3 + axis]);
    }

    char* stacks = static_cast<char*>(malloc(fibers.size() * STACK_BYTES));
    const auto [width, height, depth] = place.grid;
    for (unsigned long index = 0; index < 1ul * width * height * depth; index++) {
        place.workgroup[0] = index % width;
        place.workgroup[1] = index / width % height;
        place.workgroup[2] = index / width / height;
        run_workgroup(stacks, index % 2 == 1);
    }

    for (const auto& [slot, allocation] : buffers) {
        std::ofstream(std::to_string(slot), std::ios::binary).write(allocation.bytes, allocation.size);
    }
}
