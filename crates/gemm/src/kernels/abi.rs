//! What passes from the host to a kernel. One list of fields both declares `Params` and packs it.

use arrayvec::ArrayVec;

use super::binding::Binding;
use super::config::KernelConfig;
use super::epilogue::Node;
use super::role::{MAX_PORTS, names};
use crate::describe::Argument;
use crate::problem::{Scheduler, Twin, View};

/// The variable that holds `Params`.
pub const PARAMS: &str = "params";

/// A struct of 32-bit members that WGSL declares with the same names, in the same order.
macro_rules! shared_struct {
    ($(#[$doc:meta])* $name:ident { $($(#[$member_doc:meta])* $member:ident: $ty:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name {
            $($(#[$member_doc])* pub $member: $ty,)*
        }

        impl $name {
            pub const MEMBERS: &[&str] = &[$(concat!(stringify!($member), ": ", stringify!($ty))),*];

            #[inline]
            pub fn words(&self) -> [u32; Self::MEMBERS.len()] {
                [$(bytemuck::cast(self.$member)),*]
            }
        }
    };
}

shared_struct! {
    /// The members that start every `Params`.
    Scalars {
        /// The number of the dispatch's first workgroup. It is word 0 for every kernel.
        first_workgroup: u32,
        m: u32,
        n: u32,
        k: u32,
        /// The length of a slice of K, and how many there are.
        k0: u32,
        slices: u32,
        batches: u32,
        /// The elements from one slice's partial sums to the next.
        slice_stride: u32,
        alpha: f32,
        beta: f32,
        sums_beta: f32,
    }
}

shared_struct! {
    /// Where an operand lies in its binding, in its units. WGSL calls it `View`.
    Placement {
        offset: u32,
        row_stride: u32,
        column_stride: u32,
        batch_stride: u32,
        /// The outer batch axes, from the inside out. Only a kernel with a deep batch has these.
        batch_stride_1: u32,
        batch_stride_2: u32,
        batch_stride_3: u32,
        padding: u32,
    }
}

shared_struct! {
    /// The further members of a routed or grouped kernel's `Params`.
    StackWindow {
        /// The window's first matrix of the stack, and how many the whole stack has.
        first_matrix: u32,
        matrices: u32,
        /// Where the window starts along the axis that the caller's groups cut.
        window_start: u32,
    }
}

/// Of a size that is read from a buffer, in the caller's units: the least, what it is rounded down to a multiple of,
/// and the start and the length of the window along it.
pub type SizeLimits = [u32; 4];

/// A part of `Params`.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    Scalars,
    StackWindow,
    /// Those of the port with this index: its place, or its value if the host gives one.
    View {
        port: usize,
        words: usize,
    },
    Value {
        port: usize,
    },
    /// The binding through which a shareable port is reached.
    Host {
        port: usize,
    },
    /// The distance to a twin that is near.
    Twin {
        port: usize,
    },
    BatchExtents,
    /// Those of the size with this index among the kernel's.
    SizeLimits {
        index: usize,
    },
    /// The two numbers of a post-op or a gate.
    Numbers {
        index: usize,
    },
    Padding,
}

/// What one launch puts in the fields.
pub struct Arguments<'a> {
    pub scalars: Scalars,
    pub stack_window: StackWindow,
    pub size_limits: &'a [SizeLimits],
    /// These two have one for each port.
    pub views: &'a [View],
    pub placements: &'a [Placement],
    /// One for each port: its value, or its host.
    pub words: &'a [u32],
    pub batch_extents: [u32; 4],
    pub numbers: &'a [[f32; 2]],
}

/// An operand or post-op has at most 11 words, and there are at most 24 others.
pub type Words = ArrayVec<u32, { 11 * MAX_PORTS + 24 }>;

#[inline]
pub fn pack(fields: &[Field], arguments: &Arguments<'_>, packed: &mut Words) {
    for &field in fields {
        match field {
            Field::Scalars => packed.extend(arguments.scalars.words()),
            Field::StackWindow => packed.extend(arguments.stack_window.words()),
            Field::View { port, words } => {
                packed.extend(arguments.placements[port].words().into_iter().take(words));
            }
            Field::Value { port } | Field::Host { port } => packed.push(arguments.words[port]),
            Field::Twin { port } => packed.push(arguments.views[port].twin.distance() as u32),
            Field::BatchExtents => packed.extend(arguments.batch_extents),
            Field::SizeLimits { index } => packed.extend(arguments.size_limits[index]),
            Field::Numbers { index } => packed.extend(arguments.numbers[index].map(f32::to_bits)),
            Field::Padding => packed.push(0),
        }
    }
}

impl Field {
    pub fn words(self) -> usize {
        match self {
            Self::Scalars => Scalars::MEMBERS.len(),
            Self::StackWindow => StackWindow::MEMBERS.len(),
            Self::View { words, .. } => words,
            Self::BatchExtents | Self::SizeLimits { .. } => 4,
            Self::Numbers { .. } => 2,
            Self::Value { .. } | Self::Host { .. } | Self::Twin { .. } | Self::Padding => 1,
        }
    }
}

impl KernelConfig {
    /// The fields of `Params`, with the padding that a uniform buffer needs: a struct in one starts
    /// on a multiple of 16 bytes.
    pub fn fields(&self) -> Vec<Field> {
        let (mut singles, mut views) = (vec![Field::Scalars], Vec::new());
        singles.extend((self.scheduler != Scheduler::Dense).then_some(Field::StackWindow));
        for (port, description) in self.ports.iter().enumerate() {
            match description.binding {
                Binding::Immediate => singles.push(Field::Value { port }),
                _ => views.push(Field::View { port, words: self.view_words() }),
            }
            singles.extend(description.is_shareable().then_some(Field::Host { port }));
            singles.extend((description.twin == Twin::Near(())).then_some(Field::Twin { port }));
        }
        views.extend(self.deep_batch.then_some(Field::BatchExtents));
        views.extend((0..self.read_sizes.len()).map(|index| Field::SizeLimits { index }));
        let numbers = self.epilogue.iter().filter_map(Node::numbers);
        let numbers = Vec::from_iter(numbers.map(|index| Field::Numbers { index }));

        let mut fields = Vec::new();
        for group in [singles, views, numbers] {
            let words: usize = group.iter().map(|field| field.words()).sum();
            fields.extend(group);
            fields.extend((words..words.next_multiple_of(4)).map(|_| Field::Padding));
        }
        fields
    }

    pub(super) fn params_bytes(&self) -> u32 {
        self.fields().into_iter().map(|field| 4 * field.words() as u32).sum()
    }

    /// The WGSL that declares `View`, `Params` and [`PARAMS`].
    pub(super) fn declare_params(&self) -> String {
        let name = |port: usize| names(self.ports[port].role).operand;
        let declare = |(index, field): (usize, Field)| match field {
            Field::Scalars => Scalars::MEMBERS.join(",\n    "),
            Field::StackWindow => StackWindow::MEMBERS.join(",\n    "),
            Field::View { port, .. } => format!("{}: View", name(port)),
            Field::Value { port } => format!("{}: u32", name(port)),
            Field::Host { port } => format!("{}_host_binding: u32", name(port)),
            Field::Twin { port } => format!("{}_twin: u32", name(port)),
            Field::BatchExtents => "batch_extents: vec4u".into(),
            Field::SizeLimits { index } => format!(
                "{}_limits: vec4u",
                names(Argument::Size(self.read_sizes[index].range)).operand
            ),
            Field::Numbers { index } => format!("numbers_{index}: vec2f"),
            Field::Padding => format!("padding_{index}: u32"),
        };
        let view = Placement::MEMBERS[..self.view_words()].join(",\n    ");
        let params =
            Vec::from_iter(self.fields().into_iter().enumerate().map(declare)).join(",\n    ");
        format!(
            "struct View {{\n    {view},\n}}\nstruct Params {{\n    {params},\n}}\nvar<immediate> {PARAMS}: Params;"
        )
    }

    fn view_words(&self) -> usize {
        if self.deep_batch { 8 } else { 4 }
    }
}
