//! From a description to a [`Problem`] with as few axes as possible, the fast way round.

use super::check::{COLS, MAX_EXTENT, ROWS, axis_in_c, block_axis, check};
use super::{BATCH_AXES, K, M, N, Packing, Problem, Source, View};
use crate::describe::{Argument, Axis, GemmDesc, Link, Matrix, Of, Sums, Table};
use crate::error::Result;
use crate::format::DType;

/// A side of C this short becomes its rows, where GEMV and short tiles serve it.
const FEW: u64 = 16;

impl Problem {
    /// The product that `desc` describes, and its `sum_ab` as a product with a vector of ones.
    pub fn of(desc: &GemmDesc, max_buffer: u64) -> Result<(Self, Option<Self>)> {
        check(desc, max_buffer)?;
        let sums = desc.sums.map(|(sums, output)| Self::of_sums(desc, sums, output).normalised());
        Ok((Self::as_described(desc).normalised(), sums))
    }

    fn as_described(desc: &GemmDesc) -> Self {
        let mut extents = [desc.matrices[0].shape[5]; 7];
        extents[..K].copy_from_slice(&desc.results().shape);
        let mut ranged = [None; 7];
        for axis in Axis::ALL.into_iter().filter(|&axis| desc.ranges[axis as usize].is_some()) {
            ranged[axis_in_c(desc, axis).unwrap_or(K)] = Some(axis);
        }

        let view = |(role, table): (Argument, Table)| described_view(desc, role, &table);
        // Sums are of A as it is stored, which a kernel that permutes it does not see.
        let sums = desc.sums.filter(|_| !desc.has(Argument::Permutation)).map(|(sums, output)| {
            let summed = if sums == Sums::RowsOfA { Argument::A } else { Argument::B };
            View {
                source: Source::Buffer(Argument::Sums),
                aligned: false,
                ..view((summed, output.into()))
            }
        });
        let operands =
            desc.described_operands().filter(|(argument, _)| *argument != Argument::Sums);
        let coordinates = desc.post_ops.iter().any(Link::takes_position).then(|| coordinates(desc));
        let mut problem = Self {
            extents,
            ranged,
            views: operands.map(view).chain(coordinates.into_iter().flatten()).collect(),
            sums,
            gate: desc.gating.map(|(gate, _)| gate),
            post_ops: desc.post_ops.clone(),
            beta: desc.beta,
            math: desc.math,
            aliased: desc.aliased,
            invariant: desc.invariant,
            originals: [None; 2],
            has_quantized_copy: false,
            computes_scales: desc.computes_scales,
            defers_epilogue: false,
            must_defer_epilogue: false,
            grouping: desc.grouping,
            sorts_rows: false,
        };
        if let Some(layout) = desc.gate_layout() {
            problem.pair_columns(desc, layout);
        }
        problem
    }

    fn of_sums(desc: &GemmDesc, sums: Sums, output: Matrix) -> Self {
        let [a, b, _] = desc.matrices;
        let k = a.shape[5];
        let one = if output.dtype() == DType::S32 { DType::S8 } else { DType::F32 };
        let ones = |shape: [u64; 2]| Matrix::strided(one, shape, [0, 0]);
        let (matrices, constant, unused) = match sums {
            Sums::RowsOfA => ([a, ones([k, 1]), output], Of::B, N),
            Sums::ColumnsOfB => ([ones([1, k]), b, output], Of::A, M),
        };
        let mut bare = GemmDesc::new(matrices[0], matrices[1], output).beta();
        (bare.unaligned, bare.aliased) = (desc.unaligned, desc.aliased);
        bare.invariant = desc.invariant;
        bare.tables.extend(
            desc.tables.iter().filter(|(argument, _)| matches!(argument, Argument::Size(_))),
        );
        let mut problem = Self::as_described(&bare.unaligned(Of::C));
        problem.views[constant as usize].source = Source::One;
        problem.views[Of::C as usize].source = Source::Buffer(Argument::Sums);

        let product = Self::as_described(desc);
        for axis in
            (0..7).filter(|&axis| axis != unused && product.extents[axis] == problem.extents[axis])
        {
            problem.ranged[axis] = product.ranged[axis];
        }
        problem
    }

    fn normalised(mut self) -> Self {
        // Exact sums are the same in any order.
        self.invariant &= self.accumulator_type() != DType::S32;
        if self.grouping.is_none() {
            self.simplify_axes();
        }
        for view in &mut self.views {
            view.settle_packing(&self.ranged);
        }
        self
    }

    fn simplify_axes(&mut self) {
        // Merging into one axis can make another merge possible, so go round until nothing moves.
        let pairs = || (0..BATCH_AXES).flat_map(|outer| (0..K).map(move |inner| (outer, inner)));
        while let Some((outer, inner)) =
            pairs().find(|&(outer, inner)| self.can_merge(outer, inner))
        {
            for view in self.views.iter_mut().chain(&mut self.sums) {
                let stride = std::mem::take(&mut view.strides[outer]);
                if self.extents[inner] == 1 {
                    view.strides[inner] = stride;
                }
            }
            self.extents[inner] *= std::mem::replace(&mut self.extents[outer], 1);
        }

        // The batch axes that are left move inwards.
        let mut free = BATCH_AXES;
        for axis in (0..BATCH_AXES).rev() {
            if self.extents[axis] != 1 {
                free -= 1;
                self.swap_axes(axis, free);
            }
        }

        let [.., m, n, _] = self.extents;
        let [row_stride, col_stride] = [M, N].map(|axis| self.matrix(Of::C).strides[axis]);
        let gains = match self.int8_weights() {
            _ if m.min(n) <= FEW && m != n => n < m,
            // Only A is ever quantized.
            Some(weights) => weights == Of::A,
            None => row_stride < col_stride,
        };
        // Scales are computed along the rows of C, and gated pairs lie along them.
        if gains && !self.invariant && !self.computes_scales && self.gate.is_none() {
            self.transpose();
        }
    }

    /// Whether a step along the batch axis `outer` continues `inner`, in every operand.
    fn can_merge(&self, outer: usize, inner: usize) -> bool {
        let (count, length) = (self.extents[outer], self.extents[inner]);
        let continues = |view: &View| match length {
            _ if inner >= M && !view.axes().contains(&inner) => view.strides[outer] == 0,
            _ if !length.is_multiple_of(view.groups[inner]) => false,
            1 => true,
            _ => view.strides[outer] == view.reach(inner, length),
        };
        // The range guard judges neighbouring columns together, and they must all be one B's.
        outer != inner
            && !(self.invariant && inner == N)
            && count > 1
            && (length > 1 || (length == 1 && inner >= M))
            && count * length <= MAX_EXTENT
            && [self.ranged[outer], self.ranged[inner]] == [None; 2]
            && self.views.iter().chain(&self.sums).all(continues)
    }

    fn swap_axes(&mut self, first: usize, second: usize) {
        self.extents.swap(first, second);
        self.ranged.swap(first, second);
        for view in self.views.iter_mut().chain(&mut self.sums) {
            view.strides.swap(first, second);
            view.groups.swap(first, second);
        }
    }

    /// Cᵀ = Bᵀ·Aᵀ.
    fn transpose(&mut self) {
        self.swap_axes(M, N);
        self.views.swap(0, 1);
        for view in self.views.iter_mut().chain(&mut self.sums) {
            if let Argument::Matrix(of)
            | Argument::Scale(of)
            | Argument::ZeroPoint(of)
            | Argument::Offset(of) = &mut view.role
            {
                *of = [Of::B, Of::A, Of::C][*of as usize];
            }
        }
    }
}

/// Tables whose entries' places are the row, the column and the matrix of a result. They follow it through
/// merged axes, transposes and windows, as any table does.
fn coordinates(desc: &GemmDesc) -> [View; 3] {
    let shape = desc.results().shape;
    let mut numbers_matrices = [0; 6];
    numbers_matrices[..ROWS].copy_from_slice(Matrix::new(DType::S32, &shape[..ROWS]).strides());
    let tables = [
        (Axis::M, [0, 0, 0, 0, 1, 0]),
        (Axis::N, [0, 0, 0, 0, 0, 1]),
        (Axis::Batch, numbers_matrices),
    ];
    tables.map(|(axis, strides)| {
        let table = Matrix::strided(DType::S32, shape, strides).into();
        View { source: Source::Place, ..described_view(desc, Argument::Coordinate(axis), &table) }
    })
}

fn described_view(desc: &GemmDesc, role: Argument, table: &Table) -> View {
    let (matrix, of) = (table.matrix(), role.owner());
    let dtype = matrix.dtype();
    let source =
        if matches!(table, Table::Host(_)) { Source::Host(role) } else { Source::Buffer(role) };
    let is_stored = matches!(role, Argument::PostOp(_)) && desc.writes(role);
    let mut view = View {
        aligned: (role == Argument::Matrix(of) || is_stored) && !desc.unaligned[of as usize],
        packing: matrix.line_multiple.map(Packing::new),
        may_end_short: matches!(table, Table::Groups(..)),
        precedes_offset: role == Argument::Scale(of) && desc.has(Argument::Offset(of)),
        is_permuted: role == Argument::A && desc.has(Argument::Permutation),
        has_picked_rows: role == Argument::A && desc.picks_matrices(),
        ..View::scalar(role, source, dtype)
    };
    if matrix.span() == 0 {
        return view;
    }

    let axes = (0..BATCH_AXES).chain([[M, K], [K, N], [M, N]][of as usize]);
    let is_of_matrix = role == Argument::Matrix(of) || role.is_grouped() || of != Of::C;
    let owner = if is_of_matrix { desc.matrices[of as usize] } else { desc.results() };
    let [rows, columns] = table.groups(&owner);
    // A bias may have twice the columns of a gated C, but only tables of a matrix have groups.
    let columns = if role.is_grouped() { columns } else { 1 };
    // Under routing, a matrix may have one row for all of a token's.
    let rows = if of == Of::B {
        rows
    } else {
        rows.saturating_mul(desc.results().shape[ROWS] / owner.shape[ROWS].max(1))
    };
    let groups = [1; BATCH_AXES].into_iter().chain([rows, columns]);
    let blocks_along =
        dtype.is_blocks().then(|| block_axis(&matrix, if of == Of::A { COLS } else { ROWS }));
    for (index, (axis, group)) in axes.zip(groups).enumerate() {
        (view.strides[axis], view.groups[axis]) = match matrix.shape[index] {
            1 => (0, 1),
            _ if blocks_along == Some(index) => (dtype.block_units(), dtype.block_len()),
            _ => (matrix.strides[index] / dtype.block_len() * dtype.block_units(), group.max(1)),
        };
    }
    if role == Argument::Scale(Of::C) && desc.computes_scales {
        // Even a row's only scale has a group, which nothing may cut or extend.
        view.strides[N] = view.strides[N].max(1);
        view.groups[N] = table.computed_group(&desc.matrices[2]);
        view.may_end_short |= matrix.shape[COLS] == 1;
    }
    view
}
