//! Unpacking the tensors of GPTQ and AWQ checkpoints, whose layouts suit those projects' own kernels.

use half::f16;

use super::quantize::{Quantized, pack};
use crate::describe::{Argument, Of};
use crate::error::{Error, Result};
use crate::format::DType;

/// One layer of a GPTQ checkpoint. Its tensors are row-major, under their names in the file.
#[derive(Clone, Copy, Debug)]
pub struct Gptq<'a> {
    /// `[outputs, inputs]`.
    pub shape: [u64; 2],
    /// 2, 4 or 8.
    pub bits: u32,
    /// Where the configuration has -1, this is the number of inputs.
    pub group_size: u64,
    /// Whether the `checkpoint_format` is `gptq_v2`. The usual `gptq` stores each zero point less one.
    pub is_v2: bool,
    /// `[inputs · bits / 32, outputs]`.
    pub qweight: &'a [i32],
    /// `[groups, outputs · bits / 32]`.
    pub qzeros: &'a [i32],
    /// `[groups, outputs]`.
    pub scales: &'a [f16],
    /// The group of each input. Without it, groups are neighbours.
    pub g_idx: Option<&'a [i32]>,
}

/// One layer of an AWQ checkpoint with 4 bits, in the usual `gemm` version.
#[derive(Clone, Copy, Debug)]
pub struct Awq<'a> {
    /// `[outputs, inputs]`.
    pub shape: [u64; 2],
    /// The inputs that share a scale.
    pub group_size: u64,
    /// `[inputs, outputs / 8]`.
    pub qweight: &'a [i32],
    /// `[groups, outputs / 8]`.
    pub qzeros: &'a [i32],
    /// `[groups, outputs]`.
    pub scales: &'a [f16],
}

impl Gptq<'_> {
    /// The same weights, `[outputs, inputs]`. Under act-order, each group's inputs become neighbours,
    /// and the result has the [permutation](Quantized::permutation) that makes up for that.
    pub fn unpack(&self) -> Result<Quantized> {
        let dtype = match self.bits {
            2 => DType::U2,
            4 => DType::U4,
            8 => DType::U8,
            bits => {
                return Err(fault(
                    Argument::B,
                    format!("its codes have {bits} bits, not 2, 4 or 8"),
                ));
            }
        };
        let layer = Layer::new(dtype, self.shape, self.group_size, self.scales, self.qzeros)?;
        let (outputs, lanes) = (layer.outputs, layer.lanes);
        check_length(
            Argument::B,
            "qweight",
            self.qweight,
            [layer.inputs.div_ceil(lanes), outputs],
        )?;
        let order = self.g_idx.map(|groups| layer.order_of(groups)).transpose()?.flatten();

        let code = |output: usize, column: usize| {
            let input = order.as_ref().map_or(column, |order| order[column] as usize);
            layer.field(self.qweight[input / lanes * outputs + output], input % lanes)
        };
        let zero_point = |output: usize, group: usize| {
            let word = self.qzeros[group * outputs.div_ceil(lanes) + output / lanes];
            // A zero point of zero was stored as all ones, and wraps back.
            layer.field(layer.field(word, output % lanes) + i32::from(!self.is_v2), 0)
        };
        let weights = layer.gather(code, zero_point);
        Ok(Quantized { permutation: order, ..weights })
    }
}

impl Awq<'_> {
    /// The same weights, `[outputs, inputs]`.
    pub fn unpack(&self) -> Result<Quantized> {
        let layer = Layer::new(DType::U4, self.shape, self.group_size, self.scales, self.qzeros)?;
        let words = layer.outputs.div_ceil(8);
        check_length(Argument::B, "qweight", self.qweight, [layer.inputs, words])?;
        // A word has its four even outputs in its low half, and the odd ones in its high half.
        let nibble = |tensor: &[i32], output: usize, row: usize| {
            layer.field(tensor[row * words + output / 8], output % 2 * 4 + output % 8 / 2)
        };
        Ok(layer.gather(
            |output, input| nibble(self.qweight, output, input),
            |output, group| nibble(self.qzeros, output, group),
        ))
    }
}

/// What the two layouts share.
struct Layer<'a> {
    dtype: DType,
    /// The codes in a word.
    lanes: usize,
    outputs: usize,
    inputs: usize,
    group_size: usize,
    scales: &'a [f16],
}

impl<'a> Layer<'a> {
    fn new(
        dtype: DType,
        shape: [u64; 2],
        group_size: u64,
        scales: &'a [f16],
        qzeros: &[i32],
    ) -> Result<Self> {
        if group_size == 0 {
            return Err(fault(Argument::Scale(Of::B), "its groups have a size of zero".into()));
        }
        let [outputs, inputs, group_size] =
            [shape[0], shape[1], group_size].map(|size| size.try_into().unwrap_or(usize::MAX));
        let (lanes, groups) = (32 / dtype.unit_bits() as usize, inputs.div_ceil(group_size));
        check_length(Argument::Scale(Of::B), "scales", scales, [groups, outputs])?;
        check_length(
            Argument::ZeroPoint(Of::B),
            "qzeros",
            qzeros,
            [groups, outputs.div_ceil(lanes)],
        )?;
        Ok(Self { dtype, lanes, outputs, inputs, group_size, scales })
    }

    fn field(&self, word: i32, lane: usize) -> i32 {
        let bits = 32 / self.lanes;
        word >> (lane * bits) & ((1 << bits) - 1)
    }

    /// The inputs, sorted by their groups, unless they are so already.
    fn order_of(&self, groups: &[i32]) -> Result<Option<Vec<u32>>> {
        check_length(Argument::Permutation, "g_idx", groups, [1, self.inputs])?;
        let mut order = Vec::from_iter(0..self.inputs as u32);
        order.sort_by_key(|&input| groups[input as usize]);
        let fills_groups = |(column, &input): (usize, &u32)| {
            usize::try_from(groups[input as usize]) == Ok(column / self.group_size)
        };
        if !order.iter().enumerate().all(fills_groups) {
            let reason = format!("`g_idx` does not give each group {} inputs", self.group_size);
            return Err(fault(Argument::Permutation, reason));
        }
        Ok(Some(order).filter(|order| !order.is_sorted()))
    }

    /// Both functions take an output first.
    fn gather(
        &self,
        code: impl Fn(usize, usize) -> i32,
        zero_point: impl Fn(usize, usize) -> i32,
    ) -> Quantized {
        let rows_of =
            |length: usize| (0..self.outputs * length).map(move |i| (i / length, i % length));
        let groups = self.inputs.div_ceil(self.group_size);
        let codes = rows_of(self.inputs).map(|(output, column)| code(output, column));
        let zero_points = rows_of(groups).map(|(output, group)| zero_point(output, group));
        let scales =
            rows_of(groups).map(|(output, group)| self.scales[group * self.outputs + output]);
        Quantized {
            dtype: self.dtype,
            shape: [self.outputs as u64, self.inputs as u64],
            group: self.group_size as u64,
            codes: pack(&Vec::from_iter(codes), self.dtype),
            scales: scales.map(f16::to_f32).collect(),
            has_half_scales: true,
            zero_points: Some(pack(&Vec::from_iter(zero_points), self.dtype)),
            permutation: None,
        }
    }
}

fn check_length<T>(argument: Argument, name: &str, tensor: &[T], shape: [usize; 2]) -> Result<()> {
    match shape[0].checked_mul(shape[1]) == Some(tensor.len()) {
        true => Ok(()),
        false => Err(fault(
            argument,
            format!("`{name}` has {} elements, but should be {shape:?}", tensor.len()),
        )),
    }
}

fn fault(argument: Argument, reason: String) -> Error {
    Error::Shape { argument, reason }
}
