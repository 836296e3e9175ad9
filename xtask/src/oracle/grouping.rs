//! Which results make up an element of C, by the routes or the groups that a call is given.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use wgemm::{Argument, Axis, Table};

use super::Tensor;
use super::product::Point;
use crate::case::{Case, gate_of, owner, shape, strides};
use crate::grouping::Grouping;

/// The axis of the stack.
const STACK: usize = 3;

pub struct Indices<'a> {
    case: &'a Case,
    /// The routes, or the groups' ends as the manual says that they are read.
    values: Vec<i64>,
}

impl<'a> Indices<'a> {
    pub fn of(case: &'a Case, tensors: &BTreeMap<Argument, Tensor>) -> Self {
        let [.., rows, k] = shape(&tensors[&Argument::A].matrix);
        let values = match &case.grouping {
            None => Vec::new(),
            Some(Grouping::Routed { .. }) => tensors[&Argument::Routes].line([0; 6], 4),
            Some(Grouping::Grouped { axis, .. }) => {
                let (length, granule) =
                    if *axis == Axis::K { (k, k_granule(case)) } else { (rows, 1) };
                let ends = tensors[&Argument::GroupEnds].line([0; 6], STACK).into_iter();
                let read = |end: u64| if end >= length { length } else { end / granule * granule };
                ends.map(|end| read(end as u64) as f64).collect()
            }
        };
        Self { case, values: values.into_iter().map(|value| value as i64).collect() }
    }

    /// The results of the element of C at `point`, each with its matrix of the stack and its row. If ends
    /// decrease, so that several groups have a row, its value is not specified.
    pub fn results(&self, point: Point) -> Option<Vec<Point>> {
        let result = |matrix: u64, row: u64| [0, 0, 0, matrix, row, point[5]];
        let row = point[4];
        match self.case.grouping {
            Some(Grouping::Routed { used, weights }) => {
                let rows =
                    if weights.is_some() { row * used..(row + 1) * used } else { row..row + 1 };
                let routes = rows.map(|row| (self.values[row as usize] as u64, row));
                let named = routes.filter(|&(matrix, _)| matrix < self.case.stack());
                Some(named.map(|(matrix, row)| result(matrix, row)).collect())
            }
            Some(Grouping::Grouped { axis: Axis::M, .. }) => {
                let groups = (0..self.case.stack()).filter(|&it| self.group(it).contains(&row));
                let results =
                    self.values.is_sorted().then(|| groups.map(|group| result(group, row)));
                results.map(Vec::from_iter)
            }
            _ => Some(vec![point]),
        }
    }

    /// The part of K that a result sums, if that is not all of it.
    pub fn terms(&self, result: Point) -> Option<Range<u64>> {
        self.case.cuts_k().then(|| self.group(result[STACK]))
    }

    /// The place in A, which has `rows`, of the row that a result reads.
    pub fn in_a(&self, result: Point, rows: u64) -> Point {
        match self.case.grouping {
            Some(Grouping::Routed { .. }) => {
                [0, 0, 0, 0, result[4] * rows / self.values.len() as u64, 0]
            }
            _ => result,
        }
    }

    fn group(&self, index: u64) -> Range<u64> {
        let start = index.checked_sub(1).map_or(0, |before| self.values[before as usize]);
        start as u64..self.values[index as usize].max(start) as u64
    }
}

/// The least length that holds whole blocks and groups of all the operands that run along K.
fn k_granule(case: &Case) -> u64 {
    let length = |(argument, table): (Argument, Table)| {
        let axis = *[5, 4].get(owner(argument) as usize)?;
        let (matrix, other) = (table.matrix(), 9 - axis);
        let (extents, strides) = (shape(&matrix), strides(&matrix));
        let is_contiguous = |axis: usize| extents[axis] > 1 && strides[axis] == 1;
        match (gate_of(argument), table) {
            (Argument::Matrix(_), _) if is_contiguous(other) && !is_contiguous(axis) => None,
            (Argument::Matrix(_), _) => Some(matrix.dtype().block_len()),
            _ if extents[axis] <= 1 || strides[axis] == 0 => None,
            (_, Table::Groups(_, sizes)) => Some(sizes[axis - 4]),
            _ => Some(case.size(Axis::K) / extents[axis]),
        }
    };
    let lengths = Vec::from_iter(case.desc().operands().filter_map(length));
    let holds_all = |size: &u64| lengths.iter().all(|length| size.is_multiple_of(*length));
    (1..=case.size(Axis::K)).find(holds_all).unwrap_or(u64::MAX)
}

/// Refills the indices for one draw of wild data. They are skewed, empty or faulty in turn.
pub fn make_wild(case: &Case, tensors: &mut BTreeMap<Argument, Tensor>, draw: u64) {
    let Some(grouping) = &case.grouping else { return };
    let (mut random, ordinary) = (Rng::with_seed(draw), case.indices());
    let (last, axis) = match *grouping {
        Grouping::Routed { .. } => (case.stack() as i32 - 1, 4),
        Grouping::Grouped { axis, .. } => (case.size(axis) as i32, STACK),
    };
    let faulty = [-1, last + 1, i32::MAX, i32::MIN, 1 << 16, -last];
    let value = |&index: &i32| match draw {
        0 | 1 if random.bool() => faulty[random.usize(..faulty.len())],
        2 => last,
        3 => 0,
        4 => -1,
        5 => index * i32::from(random.u8(..4) == 0),
        _ => index,
    };
    let mut values = Vec::from_iter(ordinary.iter().map(value));
    // Ends that decrease specify no values, so only the first draw has them.
    if axis == STACK && draw > 0 {
        values.sort_unstable();
    }
    let tensor = tensors.get_mut(&grouping.argument()).expect("the description has its indices");
    for (index, value) in (0..).zip(values) {
        let mut point = [0; 6];
        point[axis] = index;
        tensor.set(point, value.into());
    }
}
