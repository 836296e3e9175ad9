//! What the packed main loops share: activations in 8 bits, which meet B's codes through `dot4I8Packed`.

use wgemm_catalog::{Layouts, Selector, Types};

use super::decoding_work;
use crate::capabilities::{Capabilities, Vendor};
use crate::describe::{Argument, Of};
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::input::{Converter, Input};
use crate::kernels::loader::{Fetch, Loader};
use crate::problem::{K, QUANTIZED_GROUP, View};

/// The codes in a slot, which is four words.
pub const SLOT: u32 = 16;

/// The weights that entries are calibrated on.
pub const MADE_FOR: DType = DType::Q4_0;

pub fn selector() -> Selector {
    Selector { arithmetic: Types::INT8, layouts: [Layouts::K_MAJOR; 2], ..Selector::default() }
}

/// A multiply-add, with its share of the scaling, in the time of one in f32. Apple's GPUs have no
/// instruction for packed dot products.
pub fn product_cost(device: &Capabilities) -> f32 {
    if device.maker() == Vendor::Apple { 2.0 } else { 0.6 }
}

/// How much more work B takes to fetch than [`MADE_FOR`] does, as a share of that.
pub fn extra_decoding(dtype: DType) -> f32 {
    decoding_work(dtype, 64) / decoding_work(MADE_FOR, 64) - 1.0
}

/// The same loader, or where its vectors are less than a slot, one that needs no alignment.
pub fn whole_slots(loader: Loader, view: &View) -> Loader {
    match loader.width {
        SLOT.. => loader,
        _ => Loader { width: SLOT, fetch: Fetch::without_alignment(view, K), ..loader },
    }
}

/// The length along K over which neither A's scale nor that of these weights changes.
pub fn group_length(weights: DType) -> u32 {
    weights.blocks().map_or(QUANTIZED_GROUP, |blocks| blocks.scale_len.min(QUANTIZED_GROUP)) as u32
}

/// Whether these weights have a minimum for each slot.
pub fn needs_slot_sums(weights: DType) -> bool {
    weights.has_minimums() && group_length(weights) == SLOT
}

/// Adds the loaders, and arithmetic that scales its dot products for each `group` along K.
pub fn compose<'a>(
    kernel: &'a KernelConfig,
    product: &Product,
    group: u32,
    source: &mut Source,
) -> [Input<'a>; 2] {
    source
        .global()
        .constant("GROUP_SLOTS", group / SLOT)
        .constant("NEEDS_SLOT_SUMS", needs_slot_sums(kernel.matrix(Of::B).dtype))
        .constant("HAS_PACKED_DOT", kernel.target.has_packed_dot)
        .include("bits/dot4.wgsl")
        .include("bits/scale_and_sum.wgsl")
        .include("mainloops/packed/terms.wgsl");
    [Of::A, Of::B].map(|of| {
        let input = Input::new(kernel, of, product.loaders[of as usize], Converter::Codes);
        let has_zero_points = kernel.loop_table(Argument::ZeroPoint(of)).is_some();
        // An unsigned byte is loaded as a signed one.
        let subtracts = has_zero_points || input.has_minimums() || input.dtype() == DType::U8;
        input.compose(source);
        input
            .scope(source)
            .constant("SUBTRACTS", subtracts)
            .constant("FACTORS_SPAN_F32", input.has_wide_factors())
            .include("mainloops/packed/slots.wgsl");
        input
    })
}
