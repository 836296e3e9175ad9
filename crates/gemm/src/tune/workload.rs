//! Buffers of our own to measure on.

use half::{bf16, f16};
use wgemm_kernel::Runtime;

use crate::describe::{Argument, Axis, GemmArgs, GemmDesc, Location, Table};
use crate::error::Result;
use crate::format::DType;
use crate::plan::{BoundGemm, Plan};

/// Copies of B take turns up to this many bytes, which is more than a cache holds.
pub const ROTATION_BYTES: u64 = 256 << 20;
pub const MAX_COPIES: u64 = 32;

/// A prime number of words, so that its repeats line up with no stride.
const PATTERN_WORDS: usize = 65521;

/// Random data for every operand of a description. Values are small multiples of 1/8, so that sums
/// are exact and every right algorithm gives the same C.
pub struct Workload<'a> {
    runtime: &'a Runtime,
    pub desc: &'a GemmDesc,
    operands: Vec<Operand>,
    copies_of_b: Vec<wgpu::Buffer>,
}

struct Operand {
    argument: Argument,
    dtype: DType,
    buffer: wgpu::Buffer,
    /// What the buffer is filled with.
    pattern: wgpu::Buffer,
}

impl<'a> Workload<'a> {
    pub async fn new_async(runtime: &'a Runtime, desc: &'a GemmDesc) -> Result<Self> {
        let operand = |(argument, table): (Argument, Table)| {
            let (matrix, dtype) = (table.matrix(), table.matrix().dtype());
            let size = dtype.bytes(matrix.span() + desc.typical_offset(argument));
            let pattern = match argument {
                Argument::Permutation
                | Argument::Routes
                | Argument::GroupEnds
                | Argument::Size(_) => runtime.upload(&indices(desc, argument, matrix.span()))?,
                _ => pattern(runtime, dtype, matches!(argument, Argument::Scale(_)))?,
            };
            Ok(Operand { argument, dtype, buffer: filled(runtime, size, &pattern)?, pattern })
        };
        let in_buffers = desc.operands().filter(|(_, table)| !matches!(table, Table::Host(_)));
        let operands = runtime.capture_async(|_| in_buffers.map(operand).collect::<Result<_>>());
        Ok(Self { runtime, desc, operands: operands.await??, copies_of_b: Vec::new() })
    }

    /// Adds enough copies for B to come from memory when they take turns.
    pub fn add_copies_of_b(&mut self) -> Result<()> {
        let Operand { buffer, pattern, .. } = self.operand(Argument::B);
        let copies = 1..(ROTATION_BYTES / buffer.size()).min(MAX_COPIES);
        self.copies_of_b =
            copies.map(|_| filled(self.runtime, buffer.size(), pattern)).collect::<Result<_>>()?;
        Ok(())
    }

    /// The arguments of a call whose ranged axes have `sizes`.
    pub fn sized_args(&self, sizes: [u64; 4]) -> GemmArgs<'_> {
        let is_given = |&axis: &Axis| {
            self.desc.ranges[axis as usize].is_some() && !self.desc.has(Argument::Size(axis))
        };
        let ranged = Axis::ALL.into_iter().filter(is_given);
        ranged.fold(self.args(), |args, axis| args.size(axis, sizes[axis as usize]))
    }

    fn args(&self) -> GemmArgs<'_> {
        let any = &self.operands[0].buffer;
        let args = GemmArgs::new(any, any, any).beta(if self.desc.beta { 0.5 } else { 0.0 });
        let args = self
            .operands
            .iter()
            .fold(args, |args, operand| self.give(args, operand.argument, &operand.buffer));
        self.desc.operands().fold(args, |args, operand| match operand {
            (Argument::Scale(of), Table::Host(_)) => args.host_scale(of, 0.5),
            (Argument::ZeroPoint(of), Table::Host(_)) => args.host_zero_point(of, 1),
            _ => args,
        })
    }

    /// One call for each copy of B.
    pub fn calls(&self, plan: &Plan) -> Result<Vec<BoundGemm>> {
        let others =
            self.copies_of_b.iter().map(|weights| self.give(self.args(), Argument::B, weights));
        others.chain([self.args()]).map(|args| plan.bind(&args)).collect()
    }

    /// Puts the outputs back as they began.
    pub fn reset_outputs(&self) -> Result<()> {
        let mut outputs = self.operands.iter().filter(|it| self.desc.writes(it.argument));
        outputs.try_for_each(|output| fill(self.runtime, &output.buffer, &output.pattern))
    }

    /// The first `span` elements of an output, gaps included.
    pub async fn read(&self, output: Argument, span: u64) -> Result<Vec<f32>> {
        let &Operand { dtype, ref buffer, .. } = self.operand(output);
        let end = dtype.bytes(self.desc.typical_offset(output) + span).max(1).next_multiple_of(4);
        let bytes = self.runtime.download::<u8>(buffer.slice(..end)).await?;
        if let Some(minifloat) = dtype.minifloat() {
            let bits = dtype.unit_bits() as usize;
            let elements = |byte: u8| (0..8).step_by(bits).map(move |shift| byte >> shift);
            let elements = bytes.into_iter().flat_map(elements);
            return Ok(elements.map(|element| minifloat.decode(element.into())).collect());
        }
        let value = |element: &[u8]| match dtype {
            DType::F32 => bytemuck::pod_read_unaligned(element),
            DType::F16 => bytemuck::pod_read_unaligned::<f16>(element).to_f32(),
            DType::BF16 => bytemuck::pod_read_unaligned::<bf16>(element).to_f32(),
            DType::S32 => bytemuck::pod_read_unaligned::<i32>(element) as f32,
            DType::S8 => element[0].cast_signed().into(),
            _ => element[0].into(),
        };
        Ok(bytes.chunks(dtype.bytes(1) as usize).map(value).collect())
    }

    pub fn dtype(&self, argument: Argument) -> DType {
        self.operand(argument).dtype
    }

    fn operand(&self, argument: Argument) -> &Operand {
        let found = self.operands.iter().find(|operand| operand.argument == argument);
        found.expect("the description has this operand")
    }

    fn give<'b>(
        &self,
        args: GemmArgs<'b>,
        argument: Argument,
        buffer: &'b wgpu::Buffer,
    ) -> GemmArgs<'b> {
        args.operand(argument, Location::at(buffer, self.desc.typical_offset(argument)))
    }
}

/// Random elements of `dtype`; for scales, powers of two.
pub fn pattern(runtime: &Runtime, dtype: DType, scales: bool) -> Result<wgpu::Buffer> {
    let mut random = fastrand::Rng::with_seed(dtype as u64);
    let mut word = || {
        // No value is zero. Real weights seldom are, and the range guard takes longer over those.
        let mut float = || match random.i8(-8..8) {
            _ if scales => 0.5f32.powi(random.i32(0..4)),
            0 => 1.0,
            eighths => f32::from(eighths) / 8.0,
        };
        match dtype {
            DType::F32 => float().to_bits(),
            DType::F16 => bytemuck::cast([float(), float()].map(f16::from_f32)),
            DType::BF16 => bytemuck::cast([float(), float()].map(bf16::from_f32)),
            DType::S32 => random.u32(0..8),
            // Each byte is a scale near 1, wherever it falls.
            DType::E8M0 | DType::MXFP4 => random.u32(..) & 0x0303_0303 | 0x7C7C_7C7C,
            // Both signs, from about 1/8 to 1.
            DType::F8E4M3 => random.u32(..) & 0x9797_9797 | 0x2020_2020,
            DType::F8E5M2 => random.u32(..) & 0x8B8B_8B8B | 0x3030_3030,
            // Wherever a block's scale falls, it is a small, finite f16.
            _ if dtype.is_blocks() => random.u32(..) & 0x83FF_83FF | 0x2000_2000,
            _ => random.u32(..),
        }
    };
    Ok(runtime.upload(&Vec::from_iter((0..PATTERN_WORDS).map(|_| word())))?)
}

/// The pattern of an operand that has `length` indices. Routes and groups are spread evenly.
fn indices(desc: &GemmDesc, argument: Argument, length: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(0);
    let [.., matrices, m, _] = desc.results().shape;
    let cut = if desc.picks_matrices() { m } else { desc.matrices[0].shape[5] };
    let index = |i: u64| match argument {
        Argument::Routes => random.u64(..matrices),
        Argument::GroupEnds => (i + 1) * cut / matrices,
        // It counts as the end of its range.
        Argument::Size(_) => i32::MAX as u64,
        _ => i,
    };
    let mut indices = Vec::from_iter((0..length.clamp(1, 1 << 16)).map(index).map(|it| it as u32));
    if argument == Argument::Permutation {
        random.shuffle(&mut indices);
    }
    indices
}

/// A buffer of `size` bytes that repeats `pattern`.
pub fn filled(runtime: &Runtime, size: u64, pattern: &wgpu::Buffer) -> Result<wgpu::Buffer> {
    let buffer = runtime.storage(size)?;
    fill(runtime, &buffer, pattern)?;
    Ok(buffer)
}

fn fill(runtime: &Runtime, buffer: &wgpu::Buffer, pattern: &wgpu::Buffer) -> Result<()> {
    Ok(runtime.capture(|device| {
        let mut encoder = device.create_command_encoder(&Default::default());
        for start in (0..buffer.size()).step_by(pattern.size() as usize) {
            encoder.copy_buffer_to_buffer(
                pattern,
                0,
                buffer,
                start,
                pattern.size().min(buffer.size() - start),
            );
        }
        runtime.queue().submit([encoder.finish()]);
    })?)
}
