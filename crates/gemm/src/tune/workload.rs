//! Buffers of our own to measure on.

use half::{bf16, f16};
use wgemm_kernel::Runtime;

use crate::{Argument, BoundGemm, DType, GemmArgs, GemmDesc, Location, Plan, Result, Table};

/// Copies of B take turns up to this many bytes, which is more than a cache holds.
pub const ROTATION_BYTES: u64 = 256 << 20;
pub const MAX_COPIES: u64 = 32;

/// A prime number of words, so that its repeats line up with no stride.
const PATTERN_WORDS: usize = 65521;

/// Random data for every operand of a description. Values are small multiples of 1/8, so that sums
/// are exact and every right algorithm gives the same C.
pub struct Workload<'a> {
    runtime: &'a Runtime,
    desc: &'a GemmDesc,
    buffers: Vec<(Argument, wgpu::Buffer)>,
    other_weights: Vec<wgpu::Buffer>,
    output_pattern: wgpu::Buffer,
}

impl<'a> Workload<'a> {
    pub fn new(runtime: &'a Runtime, desc: &'a GemmDesc) -> Result<Self> {
        let (mut buffers, mut other_weights) = (Vec::new(), Vec::new());
        for (argument, table) in desc.operands() {
            let Table::Buffer(matrix) = table else { continue };
            let size = matrix.dtype().bytes(matrix.span() + desc.typical_offset(argument));
            let pattern = pattern(runtime, matrix.dtype(), matches!(argument, Argument::Scale(_)))?;
            buffers.push((argument, filled(runtime, size, &pattern)?));
            if argument == Argument::B {
                let copies = 1..(ROTATION_BYTES / size.max(1)).min(MAX_COPIES);
                other_weights =
                    copies.map(|_| filled(runtime, size, &pattern)).collect::<Result<_>>()?;
            }
        }
        let output_pattern = pattern(runtime, desc.matrices[2].dtype(), false)?;
        Ok(Self { runtime, desc, buffers, other_weights, output_pattern })
    }

    pub fn args(&self) -> GemmArgs<'_> {
        let any = &self.buffers[0].1;
        let args = GemmArgs::new(any, any, any).beta(if self.desc.beta { 0.5 } else { 0.0 });
        let args = self
            .buffers
            .iter()
            .fold(args, |args, (argument, buffer)| self.give(args, *argument, buffer));
        self.desc.operands().fold(args, |args, operand| match operand {
            (Argument::Scale(of), Table::Host(_)) => args.host_scale(of, 0.5),
            (Argument::ZeroPoint(of), Table::Host(_)) => args.host_zero_point(of, 1),
            _ => args,
        })
    }

    /// One call for each copy of B.
    pub fn calls(&self, plan: &Plan) -> Result<Vec<BoundGemm>> {
        let others =
            self.other_weights.iter().map(|weights| self.give(self.args(), Argument::B, weights));
        others.chain([self.args()]).map(|args| plan.bind(&args)).collect()
    }

    /// Resets C, runs `plan` if there is one, and reads the start, the middle and the end of C.
    pub async fn sample(&self, plan: Option<&Plan>) -> Result<Vec<f32>> {
        const STRETCH: u64 = 64 << 10;
        let c = &self.buffers[2].1;
        fill(self.runtime, c, &self.output_pattern)?;
        if let Some(plan) = plan {
            self.runtime.submit(|pass| plan.record(pass, &self.args()))?;
        }
        let (length, mut bytes) = (c.size().min(STRETCH), Vec::new());
        for start in [0, (c.size() - length) / 8 * 4, c.size() - length] {
            bytes.extend(self.runtime.download::<u8>(c.slice(start..start + length)).await?);
        }
        let dtype = self.desc.matrices[2].dtype();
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
        let mut float = || {
            if scales { 0.5f32.powi(random.i32(0..4)) } else { f32::from(random.i8(-8..=8)) / 8.0 }
        };
        match dtype {
            DType::F32 => float().to_bits(),
            DType::F16 => bytemuck::cast([float(), float()].map(f16::from_f32)),
            DType::BF16 => bytemuck::cast([float(), float()].map(bf16::from_f32)),
            DType::S32 => random.u32(0..8),
            // Wherever a block's scale falls, it is a small, finite f16.
            _ if dtype.is_blocks() => random.u32(..) & 0x83FF_83FF | 0x2000_2000,
            _ => random.u32(..),
        }
    };
    Ok(runtime.upload(&Vec::from_iter((0..PATTERN_WORDS).map(|_| word())))?)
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
