//! The key of a description in saved tuning results. What it prints for a description must never change.

use std::fmt::{self, Display, Formatter};

use super::matrix::MAX_RANK;
use crate::describe::{
    Argument, Axis, BinaryOp, Gate, GateLayout, GemmDesc, Link, Math, Matrix, Of, PostOp, Sums,
    Table,
};
use crate::format::DType;

/// Prints as a line in the matmul syntax of oneDNN's benchdnn, with our own flags.
pub struct Key<'a>(pub &'a GemmDesc);

impl Display for Key<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_flags(f)?;
        self.write_shapes(f)
    }
}

impl Key<'_> {
    pub(super) fn write_flags(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(desc) = self;

        write!(f, "--reset --dt={}", join(desc.matrices.map(|matrix| matrix.dtype()), ":"))?;
        write!(
            f,
            " --strides={}",
            join(desc.matrices.map(|matrix| self.axes(&matrix.strides)), ":")
        )?;

        let (mut scales, mut zero_points, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
        for (argument, table) in &desc.tables {
            let (owner, matrix) = (argument.owner() as usize, table.matrix());
            let (name, dtype) = (["src", "wei", "dst"][owner], matrix.dtype());
            let groups = join(table.groups(&desc.matrices[owner]), "x");
            let text = match table {
                Table::Host(_) => format!("{name}:host_scalar:2:{dtype}"),
                _ if desc.writes(*argument) => {
                    let policy = if dtype == DType::E8M0 { "mx" } else { "dynamic_fp" };
                    format!("{name}:{policy}:{dtype}:1x{}", table.computed_group(&desc.matrices[2]))
                }
                _ => format!("{name}:{}:{dtype}:{groups}", self.mask(&matrix)),
            };
            match argument {
                Argument::Scale(_) => scales.push(text),
                Argument::ZeroPoint(_) => zero_points.push(text),
                Argument::Offset(_) => offsets.push(text),
                Argument::Routes => write!(f, " --routed={}", desc.used())?,
                Argument::RouteWeights => write!(f, " --route-weights={dtype}")?,
                Argument::GroupEnds => write!(
                    f,
                    " --grouped={}:{}",
                    u8::from(!desc.picks_matrices()),
                    matrix.shape[3]
                )?,
                // They go with the ranges, which are in no key.
                Argument::Size(_) => {}
                Argument::Permutation => f.write_str(" --permutation")?,
                _ => write!(f, " --bia-dt={dtype} --bia_mask={}", self.mask(&matrix))?,
            }
        }
        let post_ops = desc.post_ops.iter().map(|link| self.link(link));
        for (flag, parts) in [
            ("scales", scales),
            ("zero-points", zero_points),
            ("offsets", offsets),
            ("post-ops", post_ops.collect()),
        ] {
            if !parts.is_empty() {
                write!(f, " --attr-{flag}={}", parts.join("+"))?;
            }
        }

        if let Some((gate, layout)) = desc.gating {
            match gate {
                Gate::Plain(activation) => {
                    write!(f, " --gated={}", self.post_op(activation.into()))?
                }
                Gate::Clamped { alpha, limit } => write!(f, " --gated=clamped:{alpha}:{limit}")?,
            }
            f.write_str(match layout {
                GateLayout::TwoMatrices => " --gate-layout=two",
                GateLayout::Halves => "",
                GateLayout::Interleaved => " --gate-layout=interleaved",
            })?;
        }

        let offsets = [Of::A, Of::B, Of::C].map(|of| desc.typical_offset(Argument::Matrix(of)));
        let sums = desc.sums.map(|(sums, _)| sums);
        let flags = [
            (desc.math == Math::F16, "--attr-fpmath=f16"),
            (desc.math == Math::Split, "--math=split"),
            (desc.math == Math::Int8, "--math=int8"),
            (desc.invariant, "--invariant"),
            (desc.beta, "--beta=0.5"),
            (sums == Some(Sums::RowsOfA), "--sum-ab=a"),
            (sums == Some(Sums::ColumnsOfB), "--sum-ab=b"),
            (desc.aliased, "--one-buffer"),
            (offsets != [0; 3], &format!("--offsets={}", join(offsets, ":"))),
        ];
        for (_, flag) in flags.into_iter().filter(|(set, _)| *set) {
            write!(f, " {flag}")?;
        }
        Ok(())
    }

    /// What a replay needs beyond the key: any ranges, and the strides of tables that are not dense.
    pub(super) fn write_further_flags(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(desc) = self;
        for (axis, range) in Axis::ALL.into_iter().zip(&desc.ranges) {
            if let Some(range) = range {
                write!(f, " --range={axis:?}:{}", range.start())?;
                f.write_str(if desc.has(Argument::Size(axis)) { ":buffer" } else { "" })?;
            }
        }
        let multiples = desc.matrices.map(|matrix| matrix.line_multiple.unwrap_or(0));
        if multiples != [0; 3] {
            write!(f, " --following={}", join(multiples, ":"))?;
        }
        let unless_dense = |(_, table): (Argument, Table)| {
            let (matrix, dense) =
                (table.matrix(), Matrix::new(table.matrix().dtype(), table.matrix().shape));
            let agrees = |axis: usize| {
                matrix.shape[axis] == 1 || matrix.strides[axis] == dense.strides[axis]
            };
            if (0..MAX_RANK).all(agrees) { String::new() } else { self.axes(&matrix.strides) }
        };
        let tables = desc.described_operands().skip(desc.matrices.len());
        let strides = Vec::from_iter(
            tables.filter(|(it, _)| !matches!(it, Argument::Size(_))).map(unless_dense),
        );
        if strides.iter().any(|strides| !strides.is_empty()) {
            write!(f, " --table-strides={}", strides.join(":"))?;
        }
        Ok(())
    }

    pub(super) fn write_shapes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, " {}", join(self.0.matrices.map(|matrix| self.axes(&matrix.shape)), ":"))
    }

    /// A function's text is in hexadecimal, so that no part of it reads as a flag.
    fn link(&self, link: &Link) -> String {
        match link {
            Link::BuiltIn(op) => self.post_op(*op),
            Link::Function(function, operands) => {
                let text = join(function.source().bytes().map(|byte| format!("{byte:02x}")), "");
                let operands = operands.iter().map(|operand| format!(":{}", self.dotted(operand)));
                format!("wgsl:{text}{}", join(operands, ""))
            }
        }
    }

    fn post_op(&self, op: PostOp) -> String {
        match (op, op.parts()) {
            (PostOp::Binary(BinaryOp::Prelu, operand), _) => {
                format!("prelu:{}", self.mask(&operand))
            }
            (PostOp::Binary(_, operand), (name, _)) => {
                format!("{name}:{}:{}", operand.dtype(), self.mask(&operand))
            }
            (PostOp::Gradient(activation, operand), _) => {
                format!("gradient:{}:{}", self.dotted(&operand), self.post_op(activation.into()))
            }
            (PostOp::Store(output), _) => format!("store:{}", output.dtype()),
            (PostOp::Select { condition, otherwise }, _) => {
                format!("select:{}:{}", self.dotted(&otherwise), self.dotted(&condition))
            }
            (PostOp::Sum { scale, zero_point, dtype }, _) => {
                format!("sum:{scale}:{zero_point}:{}", dtype.unwrap_or(self.0.matrices[2].dtype()))
            }
            (PostOp::LeakyRelu(slope), _) => format!("relu:{slope}"),
            (_, (name, Some([a, b]))) => format!("{name}:{a}:{b}"),
            (_, (name, None)) => name.into(),
        }
    }

    fn dotted(&self, operand: &Matrix) -> String {
        format!("{}.{}", operand.dtype(), self.mask(operand))
    }

    /// Bit `i` says that it varies along axis `i`.
    fn mask(&self, matrix: &Matrix) -> u32 {
        let extents = matrix.shape[MAX_RANK - self.rank()..].iter().enumerate();
        extents.map(|(axis, &extent)| u32::from(extent != 1) << axis).sum()
    }

    fn rank(&self) -> usize {
        self.0.matrices.iter().map(|matrix| matrix.shape().len()).fold(2, usize::max)
    }

    fn axes(&self, values: &[u64; MAX_RANK]) -> String {
        join(&values[MAX_RANK - self.rank()..], "x")
    }
}

fn join(parts: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(separator)
}
