//! The files and the ports by which a workgroup finds its tile.

use super::binding::Port;
use super::compose::{Scope, Source};
use super::config::KernelConfig;
use super::role::Role;
use crate::describe::{Argument, Of};
use crate::problem::{Problem, Scheduler, Twin};

/// The workgroup memory that a problem's scheduler takes, where tiles have `tile_m` rows.
pub fn scheduler_bytes(problem: &Problem, tile_m: u32) -> u32 {
    let reads_sizes = problem.tables().iter().any(|view| matches!(view.role, Argument::Size(_)));
    let for_tiles = match problem.scheduler() {
        Scheduler::Dense => 0,
        Scheduler::GroupedRows { sorted: true } => 16 + (4 * tile_m).next_multiple_of(16),
        _ => 16,
    };
    for_tiles + if reads_sizes { 16 } else { 0 }
}

impl KernelConfig {
    pub(super) fn compose_scheduler(&self, source: &mut Source) {
        let (granule, files): (u32, &[&str]) = match self.scheduler {
            Scheduler::Dense if self.tiles_per_workgroup() > 1 => (1, &["threads"]),
            Scheduler::Dense => (1, &["dense"]),
            Scheduler::Routed => (1, &["rows", "routed"]),
            Scheduler::GroupedRows { .. } => (1, &["rows", "group_ends", "grouped_rows"]),
            Scheduler::GroupedK { granule } => (granule, &["dense", "group_ends", "grouped_k"]),
        };
        let mut scope = source.global();
        scope
            .constant("GRANULE", granule)
            .constant("CUTS_K", self.scheduler.cuts_k())
            .constant("K_MAY_BE_EMPTY", self.scheduler.cuts_k() || self.reads_k())
            .constant("GATHERS_ROWS", self.scheduler == Scheduler::GroupedRows { sorted: true })
            .constant("ROWS_SUMMED", self.rows_summed());
        for file in files {
            scope.include(&format!("schedulers/{file}.wgsl"));
        }
    }

    /// Adds `origin` and `stored_row` to a port's namespace.
    pub(super) fn compose_placement(&self, scope: &mut Scope<'_>, port: &Port) {
        let (owner, is_table) = match port.role {
            Role::Operand(argument) => (argument.owner(), argument.is_table()),
            Role::Wide(of) | Role::Ranges(of) | Role::Codebook(of) => (of, false),
        };
        // A table divides by its own groups, which count the rows that share too.
        let rows_sharing = match owner {
            _ if !self.scheduler.picks_matrices() => 0,
            Of::B => 0,
            _ if is_table => port.groups[0].min(1),
            Of::A | Of::C => port.groups[0].max(1),
        };
        let is_cut = self.scheduler.cuts_k() && owner != Of::C;
        let k_group = if is_cut { port.groups[2] } else { 0 };
        scope
            .constant("ROWS_SHARING", rows_sharing)
            .constant("HAS_GATES_ONLY", !is_table && port.twin != Twin::None)
            .constant("K_GROUP", k_group)
            .include("schedulers/placement.wgsl");
    }
}
