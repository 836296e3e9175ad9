//! Quantizing and packing a weight matrix on the host.

use half::f16;
use wgemm_kernel::Runtime;

use super::LinearWeights;
use crate::describe::{Argument, Matrix, Table};
use crate::error::{Error, Result};
use crate::format::DType;

/// The weights of a linear layer as integers of 8, 4 or 2 bits, to be the B of a product. They are
/// rounded here, or unpacked from a [GPTQ](super::Gptq) or [AWQ](super::Awq) checkpoint.
///
/// Each group of neighbours along K has a scale. Signed types are symmetric about zero;
/// unsigned ones also have a zero point for each group, in the weights' own type.
///
/// ```
/// use wgemm::{DType, Quantized};
///
/// let weights = Quantized::new(&[-7.0, 3.0, 0.5, 0.3], [1, 4], DType::S4, 2)?;
/// assert_eq!(weights.codes(), [0x39, 0x47]); // -7, 3, 7, 4
/// assert_eq!(weights.scales(), [1.0, 0.5 / 7.0]);
/// # Ok::<(), wgemm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Quantized {
    pub(super) dtype: DType,
    /// Outputs and inputs.
    pub(super) shape: [u64; 2],
    pub(super) group: u64,
    pub(super) codes: Vec<u8>,
    pub(super) scales: Vec<f32>,
    /// Whether the scales came as f16, and go to the device so.
    pub(super) has_half_scales: bool,
    pub(super) zero_points: Option<Vec<u8>>,
    pub(super) permutation: Option<Vec<u32>>,
}

impl Quantized {
    /// Rounds `weights`, row-major `[outputs, inputs]` as PyTorch stores a linear layer, to the
    /// nearest codes of `dtype`. `group` must divide `inputs`.
    pub fn new(
        weights: &[f32],
        [outputs, inputs]: [u64; 2],
        dtype: DType,
        group: u64,
    ) -> Result<Self> {
        let argument = Argument::B;
        let Some((least, most)) = dtype.integer_range().filter(|_| dtype != DType::S32) else {
            return Err(Error::Type {
                argument,
                dtype,
                expected: "an integer of 8, 4 or 2 bits to be quantized here",
            });
        };
        let fault = if outputs.checked_mul(inputs) != Some(weights.len() as u64) {
            Some(format!("{} weights are not {outputs}×{inputs}", weights.len()))
        } else if group == 0 || !inputs.is_multiple_of(group) {
            Some(format!("groups of {group} do not divide its {inputs} elements along K"))
        } else {
            weights
                .iter()
                .position(|weight| !weight.is_finite())
                .map(|at| format!("weight {at} is not finite"))
        };
        if let Some(reason) = fault {
            return Err(Error::Shape { argument, reason });
        }

        let (mut codes, mut scales, mut zero_points) = (Vec::new(), Vec::new(), Vec::new());
        for group in weights.chunks(usize::try_from(group).unwrap_or(usize::MAX)) {
            // The range includes zero, so that zero is exact.
            let (low, high) = group
                .iter()
                .fold((0f64, 0f64), |(low, high), &x| (low.min(x.into()), high.max(x.into())));
            let width = if least < 0 { high.max(-low) } else { high - low };
            let scale = ((width / f64::from(most)) as f32).max(f32::MIN_POSITIVE);
            let code = |x: f64| (x / f64::from(scale)).round() as i32;
            let zero_point = if least < 0 { 0 } else { code(-low).min(most) };
            codes.extend(group.iter().map(|&x| (code(x.into()) + zero_point).clamp(least, most)));
            scales.push(scale);
            zero_points.push(zero_point);
        }
        let zero_points = (least == 0).then(|| pack(&zero_points, dtype));
        Ok(Self {
            dtype,
            shape: [outputs, inputs],
            group,
            codes: pack(&codes, dtype),
            scales,
            has_half_scales: false,
            zero_points,
            permutation: None,
        })
    }

    /// The packed codes, `[outputs, inputs]`.
    pub fn codes(&self) -> &[u8] {
        &self.codes
    }

    /// The scales, `[outputs, groups]`.
    pub fn scales(&self) -> &[f32] {
        &self.scales
    }

    /// The packed zero points of an unsigned type, shaped as the scales.
    pub fn zero_points(&self) -> Option<&[u8]> {
        self.zero_points.as_deref()
    }

    /// For weights in act-order, the input that each column of the codes multiplies.
    pub fn permutation(&self) -> Option<&[u32]> {
        self.permutation.as_deref()
    }

    /// Copies the weights to a device.
    pub fn upload(&self, runtime: &Runtime) -> Result<LinearWeights> {
        let [outputs, inputs] = self.shape;
        let table = |dtype| {
            let matrix = Matrix::new(dtype, [outputs, inputs.div_ceil(self.group)]);
            match inputs.is_multiple_of(self.group) {
                true => Table::Buffer(matrix),
                false => Table::Groups(matrix, [1, self.group]),
            }
        };
        let mut weights = LinearWeights::from_bytes(runtime, &self.codes, self.dtype, self.shape)?;
        weights = if self.has_half_scales {
            let halves = Vec::from_iter(self.scales.iter().copied().map(f16::from_f32));
            weights.scales(table(DType::F16), &runtime.upload(&halves)?)
        } else {
            weights.scales(table(DType::F32), &runtime.upload(&self.scales)?)
        };
        if let Some(bytes) = self.zero_points() {
            weights = weights.zero_points(table(self.dtype), &runtime.upload(bytes)?);
        }
        if let Some(indices) = self.permutation() {
            weights = weights.permutation(&runtime.upload(indices)?);
        }
        Ok(weights)
    }
}

pub(super) fn pack(values: &[i32], dtype: DType) -> Vec<u8> {
    let bits = dtype.unit_bits() as usize;
    let byte = |values: &[i32]| {
        values.iter().rev().fold(0, |byte, value| byte << bits | value & ((1 << bits) - 1)) as u8
    };
    values.chunks(8 / bits).map(byte).collect()
}
