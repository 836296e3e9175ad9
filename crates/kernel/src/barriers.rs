//! Makes `subgroupBarrier()` order workgroup memory on Vulkan, as it does on Metal.
//!
//! naga's SPIR-V for it names no memory that Vulkan has. That is invalid, and would order nothing.

use naga::{Barrier, Block, Module, Statement};

/// A barrier with both flags still waits only for its subgroup.
pub(crate) fn order_workgroup_memory(module: &mut Module) {
    let functions = module.functions.iter_mut().map(|(_, function)| function);
    let entry_points = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    functions.chain(entry_points).for_each(|function| widen(&mut function.body));
}

fn widen(block: &mut Block) {
    for statement in block.iter_mut() {
        match statement {
            Statement::ControlBarrier(flags) if flags.contains(Barrier::SUB_GROUP) => {
                flags.insert(Barrier::WORK_GROUP);
            }
            Statement::Block(inner) => widen(inner),
            Statement::If { accept, reject, .. } => [accept, reject].into_iter().for_each(widen),
            Statement::Loop { body, continuing, .. } => {
                [body, continuing].into_iter().for_each(widen)
            }
            Statement::Switch { cases, .. } => {
                cases.iter_mut().for_each(|case| widen(&mut case.body))
            }
            _ => {}
        }
    }
}
