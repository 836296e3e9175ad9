//! One problem to check or time.

use wgemm::{
    Argument, Axis, BinaryOp, DType, Gate, GateLayout, GemmDesc, Math, Matrix, Of, PostOp, Sums,
    Table,
};

use crate::chain::Link;
use crate::grouping::Grouping;

/// A size for some of a problem's axes.
pub type Sizes = Vec<(Axis, u64)>;

/// What A, B and their scales are filled with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Data {
    /// Values near 1.
    #[default]
    Ordinary,
    /// Values of every sign and size.
    Wild,
    /// As `Ordinary`, but each row of A is a softmax of logits over ±40.
    Softmax,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub matrices: [Matrix; 3],
    /// Scales, zero points, offsets and the bias, each with the one value that the problem gives it, if any.
    pub tables: Vec<(Argument, Table, Option<f64>)>,
    /// Whether the table of C's scales is an output.
    pub computes_scales: bool,
    /// Whether A is read through a random permutation of K.
    pub permutes: bool,
    pub grouping: Option<Grouping>,
    pub gating: Option<(Gate, GateLayout)>,
    pub post_ops: Vec<Link>,
    pub sums: Option<Sums>,
    /// On all six axes. If not given, the sums are dense.
    pub sums_strides: Option<[u64; 6]>,
    /// If not given, a power of two that keeps C in the range where it tests most.
    pub alpha: Option<f32>,
    pub beta: f32,
    pub math: Math,
    /// In elements.
    pub offsets: [u64; 3],
    /// Whether all operands and the scratch share a buffer.
    pub one_buffer: bool,
    pub invariant: bool,
    /// The least size of each axis that is given at the call.
    pub ranges: Sizes,
    /// Those of them that the GPU reads from a buffer.
    pub sizes_in_buffers: Vec<Axis>,
    /// For each matrix whose strides follow the sizes, what its lines are padded to a multiple of.
    pub following: [Option<u64>; 3],
    pub data: Data,
}

impl Case {
    pub fn new(matrices: [Matrix; 3]) -> Self {
        Self {
            matrices,
            tables: Vec::new(),
            computes_scales: false,
            permutes: false,
            grouping: None,
            gating: None,
            post_ops: Vec::new(),
            sums: None,
            sums_strides: None,
            alpha: None,
            beta: 0.0,
            math: Math::Strict,
            offsets: [0; 3],
            one_buffer: false,
            invariant: false,
            ranges: Vec::new(),
            sizes_in_buffers: Vec::new(),
            following: [None; 3],
            data: Data::Ordinary,
        }
    }

    pub fn desc(&self) -> GemmDesc {
        let [a, b, c] = [0, 1, 2]
            .map(|i| self.following[i].into_iter().fold(self.matrices[i], Matrix::following_sizes));
        let mut desc = GemmDesc::new(a, b, c).math(self.math);
        desc = self.grouping.iter().fold(desc, |desc, grouping| grouping.describe(desc));
        for &(argument, table, _) in &self.tables {
            desc = match argument {
                _ if self.writes(argument) => desc.computed_scales(table),
                Argument::Offset(of) => desc.offset(of, table),
                Argument::Scale(of) => desc.scale(of, table),
                Argument::ZeroPoint(of) => desc.zero_point(of, table),
                _ => desc.bias(table.matrix()),
            };
        }
        desc = self.gating.iter().fold(desc, |desc, &(gate, layout)| desc.gated(gate, layout));
        desc = self.post_ops.iter().fold(desc, |desc, link| link.describe(desc));
        if let Some(sums) = self.sums {
            let (input, k_axis) = if sums == Sums::RowsOfA { (a, 5) } else { (b, 4) };
            let mut shape = shape(&input);
            shape[k_axis] = 1;
            let dtype = if self.has_integer_inputs() { DType::S32 } else { DType::F32 };
            let strided = self.sums_strides.map(|strides| Matrix::strided(dtype, shape, strides));
            desc = desc.sums(sums, strided.unwrap_or(Matrix::new(dtype, shape)));
        }
        for &(axis, least) in &self.ranges {
            desc = match self.sizes_in_buffers.contains(&axis) {
                true => desc.range_from_buffer(axis, least..=self.size(axis)),
                false => desc.range(axis, least..=self.size(axis)),
            };
        }
        for (of, offset) in [Of::A, Of::B, Of::C].into_iter().zip(self.offsets) {
            // Twice the offset is whole bytes even in a 4-bit type.
            let twice = self.matrices[of as usize].dtype().bytes(offset.saturating_mul(2));
            if !twice.is_multiple_of(2 * 16) {
                desc = desc.unaligned(of);
            }
        }
        let desc = if self.beta == 0.0 { desc } else { desc.beta() };
        let desc = if self.permutes { desc.permutation() } else { desc };
        let desc = if self.invariant { desc.invariant() } else { desc };
        if self.one_buffer { desc.aliased() } else { desc }
    }

    /// Puts another view in the place of an operand. Of the sums, only its strides count.
    pub fn set_matrix(&mut self, argument: Argument, matrix: Matrix) {
        match argument {
            Argument::Matrix(of) => self.matrices[of as usize] = matrix,
            Argument::Sums => self.sums_strides = Some(strides(&matrix)),
            Argument::PostOp(index)
            | Argument::Condition(index)
            | Argument::FunctionOperand(index, _) => {
                if let Some(operand) = self.post_ops[index].operand_mut(argument) {
                    *operand = matrix;
                }
            }
            _ => {
                for (_, table, _) in self.tables.iter_mut().filter(|table| table.0 == argument) {
                    if let Table::Buffer(old) | Table::Groups(old, _) = table {
                        *old = matrix;
                    }
                }
            }
        }
    }

    pub fn has_integer_inputs(&self) -> bool {
        self.matrices[..2].iter().all(|matrix| matrix.dtype().integer_range().is_some())
    }

    /// Whether each group along K is summed exactly.
    pub fn is_integer(&self) -> bool {
        let is_affine = |(argument, table, _): &(Argument, Table, _)| match argument {
            Argument::ZeroPoint(Of::A | Of::B) => table.matrix().dtype().is_float(),
            _ => matches!(argument, Argument::Offset(_)),
        };
        self.has_integer_inputs() && !self.tables.iter().any(is_affine)
    }

    pub fn writes(&self, argument: Argument) -> bool {
        match argument {
            Argument::C | Argument::Sums => true,
            Argument::Scale(Of::C) => self.computes_scales,
            Argument::PostOp(index) => {
                matches!(self.post_ops[index], Link::BuiltIn(PostOp::Store(_)))
            }
            _ => false,
        }
    }

    /// Whether nothing but scales and sums comes between the product and C.
    pub fn is_linear(&self) -> bool {
        self.post_ops.is_empty() && self.gating.is_none()
    }

    pub fn reads_c(&self) -> bool {
        let reads = |(index, link): (usize, &Link)| {
            matches!(link, Link::BuiltIn(PostOp::Sum { .. }))
                || self.is_in_place(Argument::PostOp(index))
        };
        self.beta != 0.0 || self.post_ops.iter().enumerate().any(reads)
    }

    /// In one buffer, a residual that is laid out as C is C itself.
    pub fn is_in_place(&self, argument: Argument) -> bool {
        let Argument::PostOp(index) = argument else { return false };
        self.one_buffer
            && self.post_ops[index]
                == Link::BuiltIn(PostOp::Binary(BinaryOp::Add, self.matrices[2]))
    }

    /// The batch, M, N and K.
    pub fn sizes(&self) -> [u64; 4] {
        let c = shape(&self.matrices[2]);
        [c[..4].iter().product(), c[4], c[5], shape(&self.matrices[0])[5]]
    }

    pub fn flops(&self) -> f64 {
        let [batch, _, n, k] = self.sizes();
        let batch = if self.cuts_k() { 1 } else { batch };
        let n = if self.gating.is_some() { 2 * n } else { n };
        2.0 * [batch, self.result_rows(), n, k].iter().map(|&size| size as f64).product::<f64>()
    }

    /// The least traffic: every operand once, without the matrices of B that no row meets.
    pub fn bytes(&self) -> f64 {
        let bytes = |matrix: Matrix| {
            matrix.dtype().bytes(matrix.span().min(matrix.shape().iter().product())) as f64
        };
        let share = |argument| if owner(argument) == Of::B { self.share_met() } else { 1.0 };
        self.desc()
            .operands()
            .map(|(argument, table)| share(argument) * bytes(table.matrix()))
            .sum()
    }
}

/// A matrix's shape on all six axes.
pub fn shape(matrix: &Matrix) -> [u64; 6] {
    padded(matrix.shape(), 1)
}

/// Its strides likewise.
pub fn strides(matrix: &Matrix) -> [u64; 6] {
    padded(matrix.strides(), 0)
}

fn padded(values: &[u64], fill: u64) -> [u64; 6] {
    let mut all = [fill; 6];
    all[6 - values.len()..].copy_from_slice(values);
    all
}

/// The formats that store their elements in blocks.
pub fn block_formats() -> impl Iterator<Item = DType> {
    DType::ALL.iter().copied().filter(|dtype| dtype.block_len() > 1)
}

/// The matrix whose axes an operand has.
pub fn owner(argument: Argument) -> Of {
    match gate_of(argument) {
        Argument::Matrix(of)
        | Argument::Scale(of)
        | Argument::ZeroPoint(of)
        | Argument::Offset(of) => of,
        Argument::Permutation => Of::A,
        _ => Of::C,
    }
}

/// The operand that one of a second gated matrix is the twin of, or else itself.
pub fn gate_of(argument: Argument) -> Argument {
    let gates = [
        Argument::B,
        Argument::Scale(Of::B),
        Argument::ZeroPoint(Of::B),
        Argument::Offset(Of::B),
        Argument::Bias,
    ];
    gates.into_iter().find(|gate| gate.up() == Some(argument)).unwrap_or(argument)
}
