//! Mistakes get typed errors: never a panic, and never a complaint from wgpu.

mod common;

use std::sync::atomic::{AtomicU32, Ordering};

use common::{noop_engine, product};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use wgemm::DType::*;
use wgemm::wgpu::{self, BufferUsages, Features, Limits};
use wgemm::*;

fn buffer(engine: &Engine, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    engine.runtime().device().create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

#[test]
fn faulty_descriptions() {
    let engine = noop_engine(Features::empty(), Limits::default());
    let f32 = |shape: &[u64]| Matrix::new(F32, shape);
    let base = || product([F32; 3], [4, 8, 64], false);
    let halves =
        |b| GemmDesc::new(f32(&[4, 64]), b, f32(&[4, 3])).gated(Gate::SWIGLU, GateLayout::Halves);
    let descs = [
        GemmDesc::new(f32(&[4, 6]), f32(&[5, 8]), f32(&[4, 8])),
        GemmDesc::new(f32(&[4, 6]), f32(&[6, 8]), f32(&[8, 4])),
        GemmDesc::new(f32(&[3, 4, 6]), f32(&[6, 8]), f32(&[2, 4, 8])),
        GemmDesc::new(f32(&[1; 7]), f32(&[1]), f32(&[1])),
        GemmDesc::new(f32(&[4, 6]), f32(&[6, 8]), Matrix::strided(F32, [4, 8], [0, 1])),
        GemmDesc::new(f32(&[4, 6]), f32(&[6, 8]), Matrix::strided(F32, [4, 8], [7, 1])),
        GemmDesc::new(Matrix::strided(F32, [4, 6], [u64::MAX, 1]), f32(&[6, 8]), f32(&[4, 8])),
        product([F32; 3], [u64::MAX, 8, 8], false),
        product([F32; 3], [1, 1, 1 << 40], false),
        product([F32, F32, U4], [4, 8, 64], false),
        product([F16, Q4K, F16], [4, 8, 320], true),
        product([F16, Q4_0, F16], [4, 40, 64], false),
        base().scale(Of::B, Table::Groups(f32(&[2, 8]), [24, 1])),
        base().scale(Of::B, Table::Groups(f32(&[2, 8]), [0, 1])),
        base().offset(Of::B, Table::Host(F32)),
        base().offset(Of::C, f32(&[8])),
        base().permutation().range(Axis::K, 1..=64),
        base().computed_scales(Matrix::new(E8M0, [4, 1])),
        product([F32, F32, F8E4M3], [4, 96, 8], false).computed_scales(f32(&[4, 2])),
        product([F32, F32, F8E4M3], [4, 96, 8], false).computed_scales(f32(&[3])),
        base().scale(Of::B, f32(&[5, 8])),
        base().scale(Of::A, Matrix::scalar(S8)),
        base().zero_point(Of::C, f32(&[3, 1, 1])),
        base().bias(f32(&[4])),
        base().post_op(PostOp::Relu).post_op(PostOp::Binary(BinaryOp::Add, f32(&[2, 8]))),
        base().sums(Sums::RowsOfA, f32(&[5])),
        GemmDesc::new(f32(&[4, 6]), f32(&[6]), f32(&[4, 1])),
        GemmDesc::new(
            Matrix::new(F16, [256, 300_000]).transposed(),
            Matrix::new(Q6K, [8, 256]).transposed(),
            f32(&[300_000, 8]),
        ),
        base().range(Axis::M, 1..=5),
        base().range(Axis::Batch, 1..=1),
        base().routed(0),
        base().routed(3),
        base().grouped(Axis::N),
        base().grouped(Axis::M).sums(Sums::RowsOfA, f32(&[4])),
        GemmDesc::new(f32(&[3, 6]), f32(&[5, 6, 8]), f32(&[4, 8])).routed(2),
        GemmDesc::new(f32(&[4, 6]), f32(&[5, 6, 8]), f32(&[5, 4, 8])).grouped(Axis::M),
        base().routed_and_summed(u64::MAX, F32),
        base().gated(Gate::SWIGLU, GateLayout::Halves),
        base().gated(Gate::SWIGLU, GateLayout::TwoMatrices).sums(Sums::RowsOfA, f32(&[4])),
        halves(f32(&[64, 6])).bias(f32(&[3])),
        halves(f32(&[64, 6])).scale(Of::B, f32(&[3])),
        halves(f32(&[64, 6]).following_sizes(4)),
        product([F16, Q4_0, F16], [4, 64, 64], false).gated(Gate::GEGLU, GateLayout::TwoMatrices),
        base().post_op(PostOp::Store(f32(&[8]))),
        base().post_op(PostOp::Store(Matrix::new(U4, [4, 8]))),
        base().function(
            &PostOpFunction::new("fn f(x: f32, t: f32) -> f32 { return t; }").unwrap(),
            [],
        ),
        base().bias(f32(&[8]).following_sizes(0)),
        (0..33).fold(base(), |desc, _| desc.post_op(PostOp::Relu)),
    ];
    insta::assert_snapshot!(
        descs.map(|desc| engine.plan(&desc).unwrap_err().to_string()).join("\n")
    );
}

#[test]
fn faulty_calls() {
    let engine = noop_engine(Features::empty(), Limits::default());
    let storage = |size| buffer(&engine, size, BufferUsages::STORAGE);
    let [a, b, c, odd] = [1 << 20, 1 << 20, 1 << 20, 30].map(storage);
    let uniform = buffer(&engine, 1024, BufferUsages::UNIFORM);
    let (small, args) = (|| product([F16; 3], [3, 5, 8], false), || GemmArgs::new(&a, &b, &c));
    let (deep, own) =
        (product([F32; 3], [4, 4, 65536], false), Preferences::default().own_scratch());
    let ranged = || {
        product([F32; 3], [4, 8, 64], false)
            .scale(Of::B, Matrix::new(F32, [2, 8]))
            .range(Axis::K, 32..=64)
    };
    let [batched_b, batched_c] = [[0, 8, 4], [0, 4, 4]].map(|shape| Matrix::new(F32, shape));
    let only_sums = GemmDesc::new(Matrix::new(F32, [4, 8]), batched_b, batched_c)
        .sums(Sums::RowsOfA, Matrix::new(F32, [4]));
    let calls = [
        (only_sums, GemmArgs::new(a.slice(..4), &b, &b).sums(&c, 0.0)),
        (small(), GemmArgs::new(&a, b.slice(..64), &c)),
        (small(), GemmArgs::new(&a, &b, &odd)),
        (small(), GemmArgs::new(Location::at(&a, u64::MAX), &b, &c)),
        (small(), GemmArgs::new(&uniform, &b, &c)),
        (small(), GemmArgs::new(a.slice(1..), &b, &c)),
        (small(), GemmArgs::new(Location::at(&a, 1), &b, &c)),
        (small(), GemmArgs::new(&a, &b, a.slice(256..))),
        (small().aliased(), GemmArgs::new(&a, &b, b.slice(64..))),
        (small(), args().beta(0.5)),
        (small(), args().bias(&a)),
        (
            small()
                .post_op(PostOp::Gelu)
                .post_op(PostOp::Binary(BinaryOp::Add, Matrix::scalar(F32))),
            args().post_op(0, &a),
        ),
        (small(), args().size(Axis::M, 3)),
        (small().bias(Matrix::new(F32, [5])), args()),
        (small().scale(Of::C, Table::Host(F32)), args().scale(Of::C, &a)),
        (small().zero_point(Of::A, Table::Host(U4)), args().host_zero_point(Of::A, 16)),
        (ranged(), args().scale(Of::B, &b)),
        (ranged(), args().scale(Of::B, &b).size(Axis::K, 96)),
        (ranged(), args().scale(Of::B, &b).size(Axis::K, 40)),
        (small().range_from_buffer(Axis::M, 1..=3), args().size(Axis::M, 2)),
        (small().range_from_buffer(Axis::M, 1..=3), args()),
        (small().gated(Gate::SWIGLU, GateLayout::TwoMatrices), args()),
        (small().post_op(PostOp::Store(Matrix::new(F16, [3, 5]))), args().post_op(0, &c)),
        (deep.clone(), args()),
        (deep.clone(), args().scratch(odd.slice(..0))),
        (deep.clone(), args().scratch(c.slice(4..))),
        (deep.clone(), args().scratch(&c)),
        (deep, args().scratch(&a)),
    ];
    let messages = calls.map(|(desc, args)| {
        engine.plan_with(&desc, &own).unwrap().bind(&args).unwrap_err().to_string()
    });
    insta::assert_snapshot!(messages.join("\n"));
}

/// Mostly sound descriptions and calls, in which anything may be wrong.
struct Chaos(fastrand::Rng);

impl Chaos {
    fn rarely(&mut self) -> bool {
        self.0.u8(..100) == 0
    }

    fn any_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.0.usize(..options.len())]
    }

    fn number(&mut self, sound: u64) -> u64 {
        let wild = [0, 1, sound.wrapping_add(1), 65536, (1 << 31) - 1, 1 << 32, 1 << 62, u64::MAX];
        if self.rarely() { self.any_of(&wild) } else { sound }
    }

    fn matrix(&mut self, types: &[DType], shape: &[u64]) -> Matrix {
        let types = if self.rarely() { DType::ALL } else { types };
        let (dtype, mut shape) = (self.any_of(types), shape.to_vec());
        let (rank, turned) = (shape.len(), self.0.bool() || dtype.block_len() > 1);
        shape[rank - 1] = self.number(shape[rank - 1]);
        shape.swap(rank - 1, rank - 1 - usize::from(turned));
        let dense = Matrix::new(dtype, &shape);
        let matrix = Matrix::strided(
            dtype,
            &shape,
            Vec::from_iter(dense.strides().iter().map(|&stride| self.number(stride))),
        );
        let follows = self.0.u8(..8) == 0 && dtype.block_len() == 1;
        let matrix = if follows { matrix.following_sizes(self.number(4)) } else { matrix };
        if turned { matrix.transposed() } else { matrix }
    }

    fn desc(&mut self) -> (GemmDesc, Vec<(Axis, u64)>) {
        let [m, n, k] = [0; 3]
            .map(|_| (self.any_of(&[0, 1, 1, 3, 16, 33, 256, 256, 700]), self.number(0)))
            .map(|(size, wild)| size | wild);
        let batch = Vec::from_iter(
            (0..self.any_of(&[0, 0, 1, 2]))
                .map(|_| self.any_of(&[1, 2, 3]))
                .collect::<Vec<_>>()
                .into_iter()
                .map(|extent| self.number(extent)),
        );
        let shape = |last: [u64; 2]| [&batch[..], &last].concat();
        let weights = if k == 256 { &[F16, U4, Q4_0, Q6K][..] } else { &[F32, F16, S8, U4] };
        let (a, b) =
            (self.matrix(&[F32, F16, U8], &shape([m, k])), self.matrix(weights, &shape([k, n])));
        let mut desc = GemmDesc::new(a, b, self.matrix(&[F32, F16, S8], &shape([m, n])));
        let mut sizes = Vec::new();
        for _ in 0..self.0.u8(..4) {
            desc = match self.0.u8(..15) {
                0 => desc.bias(self.matrix(&[F32], &[1, n])),
                1 => desc
                    .scale(Of::A, self.matrix(&[F16], &[m, if k % 16 == 0 { k / 16 } else { 1 }])),
                2 => desc.zero_point(Of::A, Table::Host(self.any_of(&[U8, S32]))),
                3 => (0..self.any_of(&[1, 1, 1, 7])).fold(desc, |desc, _| {
                    desc.post_op(PostOp::Binary(BinaryOp::Add, self.matrix(&[F16], &[m, n])))
                }),
                4 => {
                    desc.post_op(PostOp::Sum { scale: f32::NAN, zero_point: i32::MIN, dtype: None })
                }
                5 => desc.sums(Sums::RowsOfA, self.matrix(&[F32], &shape([m, 1]))),
                6 => desc.math(self.any_of(&[Math::F16, Math::Split])),
                7 => desc.unaligned(self.any_of(&[Of::A, Of::B, Of::C])),
                8 => desc.aliased().beta(),
                9 => desc.gated(Gate::GPT_OSS, GateLayout::TwoMatrices),
                10 => desc.post_op(PostOp::Store(self.matrix(&[F32, S8], &shape([m, n])))),
                11 if sizes.is_empty() => desc.range_from_buffer(Axis::K, self.number(0)..=k),
                _ => {
                    let (axis, most) = self.any_of(&[(Axis::M, m), (Axis::N, n), (Axis::K, k)]);
                    let size = self.any_of(&[most, most, most / 2]);
                    sizes.push((axis, self.number(size)));
                    desc.range(axis, most / 2..=self.number(most))
                }
            };
        }
        (desc, sizes)
    }
}

#[test]
fn arbitrary_requests_get_a_plan_or_a_typed_error() {
    let cramped = Limits { max_storage_buffer_binding_size: 1 << 16, ..Limits::default() };
    let immediates = Limits { max_immediate_size: 128, ..Limits::default() };
    let engines = [
        noop_engine(Features::empty(), cramped),
        noop_engine(Features::IMMEDIATES | Features::SHADER_F16, immediates),
    ];
    let recorded = AtomicU32::new(0);
    let property = |seed: u64| {
        let mut chaos = Chaos(fastrand::Rng::with_seed(seed));
        let ((desc, sizes), engine) = (chaos.desc(), &engines[chaos.0.usize(..2)]);
        let id = AlgorithmId {
            entry: chaos.0.u16(..140),
            slices: chaos.number(2) as u32,
            repacks: chaos.0.u8(..5),
        };
        let algorithm = AlgorithmDesc::new(
            if chaos.0.u8(..20) == 0 { id } else { AlgorithmId::AUTO },
            false,
            0,
        );
        let preferences =
            Preferences::default().max_scratch(chaos.number(u64::MAX)).algorithm(algorithm);
        let plan = match engine.plan_with(&desc, &preferences) {
            Err(error @ (Error::Compile(_) | Error::Device(_))) => panic!("{desc}: {error}"),
            Err(_) => return Ok(()),
            Ok(plan) => plan,
        };

        let buffers = Vec::from_iter(desc.operands().map(|(_, table)| {
            let usage = if chaos.rarely() { BufferUsages::COPY_DST } else { BufferUsages::STORAGE };
            buffer(engine, chaos.number(table.matrix().buffer_size()).min(1 << 26), usage)
        }));
        let mut args =
            GemmArgs::new(&buffers[0], &buffers[0], &buffers[0]).beta(chaos.number(0) as f32);
        for (i, (argument, table)) in desc.operands().enumerate() {
            let buffer = &buffers[chaos.number(i as u64) as usize % buffers.len()];
            let location =
                Location::at(buffer.slice(chaos.number(0).min(buffer.size())..), chaos.number(0));
            args = match (argument, table) {
                _ if chaos.rarely() => args.operand(Argument::PostOp(99), location),
                (Argument::ZeroPoint(of), Table::Host(_)) => {
                    args.host_zero_point(of, chaos.number(3) as i32)
                }
                _ => args.operand(argument, location),
            };
        }
        args = sizes.into_iter().fold(args, |args, (axis, size)| args.size(axis, size));
        if chaos.0.u8(..20) == 0 {
            args = args.scratch(&buffers[chaos.0.usize(..buffers.len())]);
        }
        let resized = |pass: &mut wgpu::ComputePass<'_>| {
            let mut call = plan.bind_resizable(&args)?;
            _ = call.resize(
                [(Axis::M, chaos.number(8)), (Axis::K, chaos.number(128))]
                    .into_iter()
                    .skip(seed as usize % 2),
            );
            call.record(pass);
            Ok(())
        };
        let outcome = match seed % 5 {
            0 => engine.runtime().submit(resized),
            _ => engine.runtime().submit(|pass| plan.record(pass, &args)),
        };
        match outcome {
            Ok(()) => _ = recorded.fetch_add(1, Ordering::Relaxed),
            Err(error @ (Error::Device(_) | Error::Launch(_))) => panic!("{desc}: {error}"),
            Err(_) => {}
        }
        Ok(())
    };
    let cases = ProptestConfig::default().cases.max(1000);
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    };
    TestRunner::new(config).run(&any::<u64>(), property).unwrap();
    assert!(recorded.load(Ordering::Relaxed) >= cases / 2, "only {recorded:?} recorded");
}
