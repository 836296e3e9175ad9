//! From a configuration to a kernel: which files it is made of, and why it may run unchecked.

use wgemm_kernel::{ArgType, BinaryKernel, CompileError, Interface};

use super::abi::PARAMS;
use super::compose::Source;
use super::config::{Body, KernelConfig, Product};
use super::format::has_levels;
use super::guard::Guard;
use super::mainloop::Folding;
use super::stages::PREPARE_THREADS;
use crate::format::DType;

impl KernelConfig {
    pub fn wgsl(&self) -> Result<String, CompileError> {
        self.source().finish(false)
    }

    pub fn traced_wgsl(&self) -> Result<String, CompileError> {
        self.source().finish(true)
    }

    /// naga's checks and the zeroing of workgroup memory cost about 8%, so they are off.
    #[allow(unsafe_code)]
    pub fn binary(&self) -> Result<BinaryKernel, CompileError> {
        let interface = Interface::new([self.threads(), 1, 1]).scalars(PARAMS, self.params_bytes());
        let binary = BinaryKernel::declared(&self.wgsl()?, "main", self.with_bindings(interface));
        // SAFETY: these kernels are launched only by `plan::stage`, which binds each view's whole span
        // for the sizes that it passes.
        // - Storage: every coordinate, or the index that it gives, is tested or clamped by the tile's
        //   bounds. M, N and the batch are at least 1. So is K in a kernel with a loader: K = 0 runs
        //   as a reduction that binds neither A nor B. A permutation's entries are clamped to K, which no
        //   window cuts. A codebook has an entry for each value of an index's bits.
        // - Routes and groups: a route is used only if it is under the count of matrices, and a group's ends
        //   are clamped to the window. The sort lists each row at most once, and only those rows are read back.
        // - Sizes from buffers: one can only cut what was passed. If it leaves no K, no loader runs.
        // - The caller's functions: they reach no memory, have no loop, and guard their own divisions.
        // - Division: divisors are constants, or counts of tiles, slices and matrices, which are at least 1.
        // - Private and workgroup arrays: indices are made of constants and the thread's index. A
        //   subgroup's index is first reduced modulo the kernel's grid of subgroups, so it is in range
        //   whatever size of subgroup the driver picks. The range guard's list is cut at its length, and
        //   holds only places inside C. IQ4's levels are indexed by four bits.
        // - Workgroup memory is written before the barrier that precedes its reads.
        // - Loops are over constants or over K, which is at most 2^30.
        // `cargo xtask backends` runs the kernels with exact-size buffers under AddressSanitizer.
        Ok(unsafe { binary.unchecked() })
    }

    /// Whether it is a product of integers.
    pub(super) fn is_integer(&self) -> bool {
        matches!(self.body, Body::Product(Product { folding: Some(_), .. }))
    }

    fn threads(&self) -> u32 {
        match &self.body {
            Body::Product(product) => product.threads,
            Body::Reduce(reduction) => reduction.threads(),
            Body::Prepare(_) | Body::Sort => PREPARE_THREADS,
            Body::Count(_) => 1,
        }
    }

    fn source(&self) -> Source {
        let (mut source, [tile_m, tile_n, tile_k]) = (Source::default(), self.tile());
        let main_loop = match &self.body {
            Body::Product(product) => Some(product.main_loop()),
            _ => None,
        };
        let decodes_in_f16 = main_loop.is_some_and(|it| it.decodes_in_f16(self));
        let uses_subgroups = main_loop.is_some_and(|it| it.uses_matrices());
        source
            .global()
            .declare(&self.declare_params())
            .constant("TILE_M", tile_m)
            .constant("TILE_N", tile_n)
            .constant("TILE_K", tile_k)
            .constant("DEEP_BATCH", self.deep_batch)
            .constant("DRIVER_ROUNDS_F16", self.target.rounds_f16)
            .constant("HAS_LEVELS", self.ports.iter().any(|port| has_levels(port.dtype)))
            .constant("LEVELS_ARE_BYTES", main_loop.is_some_and(|it| it.takes_quantized_copy()))
            .include("bits/bits.wgsl")
            .include("bits/minifloats.wgsl")
            .include("bits/levels.wgsl")
            .include(if decodes_in_f16 {
                "bits/field_via_f16.wgsl"
            } else {
                "bits/field_via_f32.wgsl"
            })
            .include("schedulers/tile.wgsl");
        self.compose_ports(&mut source);
        self.compose_sizes(&mut source);

        match &self.body {
            Body::Product(product) => {
                compose_arithmetic(product.folding, &mut source);
                source.global().constant("IS_INVARIANT", product.invariant);
                product.main_loop().compose(self, product, &mut source);
                self.compose_gemm(product.accumulator, &mut source);
            }
            Body::Reduce(reduction) => {
                reduction.compose(self, &mut source);
                self.compose_gemm(reduction.accumulator, &mut source);
            }
            Body::Prepare(preparation) => preparation.compose(self, &mut source),
            Body::Sort => _ = source.global().include("stages/sort.wgsl"),
            Body::Count(count) => count.compose(&mut source),
        }
        let entry_point = if uses_subgroups {
            "entry_points/subgroups.wgsl"
        } else {
            "entry_points/threads.wgsl"
        };
        source.global().constant("THREADS", self.threads()).include(entry_point);
        source
    }

    /// What surrounds a main loop: the scheduler and the epilogue.
    fn compose_gemm(&self, accumulator: DType, source: &mut Source) {
        self.compose_scheduler(source);
        self.compose_epilogue(source);
        source
            .global()
            .constant("GUARDED", self.guard().is_some())
            .constant("UNSCALES", self.guard().is_some_and(Guard::scales))
            .constant("CHECKS_SUMS", self.guard().is_some_and(Guard::checks_sums))
            .alias("Accumulator", if accumulator.is_float() { "f32" } else { "i32" })
            .include("gemm.wgsl");
    }
}

fn compose_arithmetic(folding: Option<Folding>, source: &mut Source) {
    let Folding { group, exact_terms } = folding.unwrap_or_default();
    source
        .global()
        .constant("IS_INTEGER", folding.is_some())
        .constant("GROUP", group)
        .constant("EXACT_TERMS", exact_terms)
        .include(if folding.is_some() { "mainloops/integer.wgsl" } else { "mainloops/float.wgsl" });
}

/// The entry points `fill` and `copy`.
pub fn words() -> [BinaryKernel; 2] {
    let source = wgemm_shaders::file("stages/words.wgsl").unwrap_or_default();
    let words = ArgType::Storage { writable: true, min_size: 4 };
    let fill = Interface::new([64, 1, 1]).scalars(PARAMS, 16).buffer(1, "output", words);
    let copy = fill.clone().buffer(0, "input", words);
    [BinaryKernel::declared(source, "fill", fill), BinaryKernel::declared(source, "copy", copy)]
}

/// Names this version of the kernels, so that those saved by another are reported as outdated.
/// Nothing unsafe rests on it: a saved kernel's WGSL is always composed afresh.
pub fn generator() -> String {
    let mut checksum = crc32fast::Hasher::new();
    for (_, text) in wgemm_shaders::FILES {
        checksum.update(text.as_bytes());
    }
    format!("wgemm {} ({:08x})", env!("CARGO_PKG_VERSION"), checksum.finalize())
}
