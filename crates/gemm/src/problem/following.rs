//! Operands whose strides follow the sizes of each call.

use std::borrow::Cow;

use super::{Extents, Problem, View};
use crate::describe::Axis;

/// How such an operand is packed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packing {
    /// Its axes from the innermost out. Those along which it does not vary come first.
    order: [u8; 7],
    /// What the length of each innermost line is padded to a multiple of. It divides every stride but that line's.
    pub line_multiple: u64,
}

impl Packing {
    /// Its order is found when the problem's axes have been settled.
    pub fn new(line_multiple: u64) -> Self {
        Self { order: [0, 1, 2, 3, 4, 5, 6], line_multiple }
    }
}

impl View {
    /// The same view in a call of these extents.
    #[inline]
    pub fn at(&self, extents: &Extents) -> Cow<'_, Self> {
        let Some(Packing { order, line_multiple }) = self.packing else {
            return Cow::Borrowed(self);
        };
        let (mut view, mut next) = (*self, None);
        for axis in order.map(usize::from).into_iter().filter(|&axis| self.strides[axis] != 0) {
            let entries = if self.groups[axis] == 1 {
                extents[axis]
            } else {
                extents[axis].div_ceil(self.groups[axis])
            };
            // A line of one element is no axis of a view, so the first that it has may not be the line.
            let is_line = next.is_none() && self.strides[axis] == 1;
            let length = if is_line {
                entries.max(1).next_multiple_of(line_multiple)
            } else {
                entries.max(1)
            };
            view.strides[axis] = next.unwrap_or(self.strides[axis]);
            next = Some(view.strides[axis] * length);
        }
        Cow::Owned(view)
    }

    /// Notes the order of its axes, once they are those of the problem.
    pub(super) fn settle_packing(&mut self, ranged: &[Option<Axis>; 7]) {
        let Some(packing) = &mut self.packing else { return };
        packing.order.sort_by_key(|&axis| self.strides[usize::from(axis)]);
        let mut axes =
            packing.order.map(usize::from).into_iter().filter(|&axis| self.strides[axis] != 0);
        // Lines of one length have one pitch, which may be better aligned than their padding says.
        if let (Some(line), Some(next)) = (axes.next(), axes.next())
            && self.strides[line] == 1
            && ranged[line].is_none()
        {
            packing.line_multiple = self.strides[next];
        }
    }
}

impl Problem {
    /// The same problem in a call of these extents.
    #[inline]
    pub fn at(&self, extents: &Extents) -> Cow<'_, Self> {
        if self.views.iter().all(|view| view.packing.is_none()) {
            return Cow::Borrowed(self);
        }
        let views = self.views.iter().map(|view| view.at(extents).into_owned()).collect();
        Cow::Owned(Self { views, ..self.clone() })
    }
}
