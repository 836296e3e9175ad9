//! What a device can do, and what to ask of one.

use wgpu::{Backend, CooperativeScalarType, DeviceType, Features, Limits};

/// Who made a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    Amd,
    Apple,
    Intel,
    Nvidia,
    Unknown,
}

/// What planning knows of a device. It is a plain value, so a test can write one for any device.
/// The default is a Vulkan GPU with wgpu's default limits and no features.
#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    /// The adapter's name. Browsers seldom give one.
    pub name: String,
    /// What tells an adapter without a name from others, in saved profiles and tuning results. It starts
    /// empty. Set it to open a profile, and give an engine the same with
    /// [`EngineOptions::adapter_label`](crate::EngineOptions::adapter_label).
    pub label: String,
    /// The driver's name and version. In a browser, the GPU's vendor and architecture.
    pub driver: String,
    /// The PCI vendor id.
    pub vendor: u32,
    /// The kind of adapter.
    pub device_type: DeviceType,
    /// The back end.
    pub backend: Backend,
    /// The device's features.
    pub features: Features,
    /// The device's limits.
    pub limits: Limits,
    /// The least and greatest subgroup size. The driver may take any between them.
    pub subgroup_sizes: [u32; 2],
    /// The sides of the square cooperative matrices that take f16 and sum in f32.
    pub matrix_sides: Vec<u32>,
    /// On DX12, the shader compiler that wgpu found.
    pub hlsl_compiler: Option<HlslCompiler>,
}

/// A compiler of DX12's shaders, as far as the choice of kernel depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HlslCompiler {
    /// FXC, which wgpu takes where it finds no DXC. It is very slow over large kernels.
    Fxc,
    /// DXC 1.8, which cannot compile naga's packed dot products.
    Dxc18,
    /// A later DXC.
    Dxc,
}

impl HlslCompiler {
    /// wgpu does not name its compiler, so it is told by what it can do.
    fn of(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Self {
        // Subgroups need shader model 6, which FXC lacks.
        if !adapter.features().contains(Features::SUBGROUP) {
            Self::Fxc
        } else if builds_packed_dot(device) {
            Self::Dxc
        } else {
            Self::Dxc18
        }
    }
}

fn builds_packed_dot(device: &wgpu::Device) -> bool {
    const SHADER: &str = "
        @group(0) @binding(0) var<storage, read_write> words: vec2u;
        @compute @workgroup_size(1) fn main() { words.x = u32(dot4I8Packed(words.x, words.y)); }";
    let label = Some("wgemm's test of dot4I8Packed");
    let pipeline = wgemm_kernel::capture(device, || {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        })
    });
    pipeline.is_ok()
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            name: String::new(),
            label: String::new(),
            driver: String::new(),
            vendor: 0,
            device_type: DeviceType::DiscreteGpu,
            backend: Backend::Vulkan,
            features: Features::empty(),
            limits: Limits::default(),
            subgroup_sizes: [4, 128],
            matrix_sides: Vec::new(),
            hlsl_compiler: None,
        }
    }
}

impl Capabilities {
    /// Those of `device`, which `adapter` made.
    pub fn of(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Self {
        let info = adapter.get_info();
        let matrices = adapter.cooperative_matrix_properties().into_iter().filter(|matrix| {
            [matrix.n_size, matrix.k_size] == [matrix.m_size; 2]
                && matrix.ab_type == CooperativeScalarType::F16
                && matrix.cr_type == CooperativeScalarType::F32
        });
        // wgpu reports one range for all of Metal, but Apple's own GPUs are always 32 wide.
        let apple = info.backend == Backend::Metal && info.name.starts_with("Apple");
        Self {
            label: String::new(),
            driver: wgemm_kernel::browser_hints(device)
                .unwrap_or([info.driver, info.driver_info])
                .join(" "),
            subgroup_sizes: if apple {
                [32; 2]
            } else {
                [info.subgroup_min_size, info.subgroup_max_size]
            },
            name: info.name,
            vendor: info.vendor,
            device_type: info.device_type,
            backend: info.backend,
            features: device.features(),
            limits: device.limits(),
            matrix_sides: matrices.map(|matrix| matrix.m_size).collect(),
            hlsl_compiler: (info.backend == Backend::Dx12)
                .then(|| HlslCompiler::of(adapter, device)),
        }
    }

    /// Whether kernels can use cooperative matrices of this side.
    pub fn has_matrices(&self, side: u32) -> bool {
        self.features.contains(MATRIX_FEATURES) && self.matrix_sides.contains(&side)
    }

    /// Whether `pack2x16float` is known to round to nearest even, and to overflow to infinity.
    pub(crate) fn rounds_f16(&self) -> bool {
        self.backend == Backend::Vulkan && self.maker() == Vendor::Nvidia
    }

    /// Metal and browsers give no vendor id, so there it goes by the name, or by what the browser hints.
    pub(crate) fn maker(&self) -> Vendor {
        const KNOWN: [(Vendor, u32, &str); 4] = [
            (Vendor::Amd, 0x1002, "AMD"),
            (Vendor::Apple, 0x106B, "Apple"),
            (Vendor::Intel, 0x8086, "Intel"),
            (Vendor::Nvidia, 0x10DE, "NVIDIA"),
        ];
        let by_id = KNOWN.iter().find(|(_, id, _)| *id == self.vendor);
        let is_browser = self.backend == Backend::BrowserWebGpu;
        let is_named = |name: &str| {
            self.name.starts_with(name)
                || (is_browser && self.driver.starts_with(&name.to_lowercase()))
        };
        let found = by_id.or_else(|| KNOWN.iter().find(|(.., name)| is_named(name)));
        found.map_or(Vendor::Unknown, |(vendor, ..)| *vendor)
    }

    /// Whether a thread has about 128 registers, as on Intel's GPUs, and not twice as many.
    /// Spilling costs far more than a smaller tile does, so an unknown GPU counts as one of those,
    /// unless its subgroups are never under 32 wide.
    pub(crate) fn has_few_registers(&self) -> bool {
        match self.maker() {
            Vendor::Unknown => self.device_type != DeviceType::Cpu && self.subgroup_sizes[0] < 32,
            maker => maker == Vendor::Intel,
        }
    }

    /// Whether kernels should unroll and prefetch less, to save registers or FXC's time.
    pub(crate) fn wants_compact_kernels(&self) -> bool {
        self.has_few_registers() || self.hlsl_compiler == Some(HlslCompiler::Fxc)
    }

    /// Whether `dot4I8Packed` compiles.
    pub(crate) fn has_packed_dot(&self) -> bool {
        self.backend != Backend::Dx12 || self.hlsl_compiler == Some(HlslCompiler::Dxc)
    }

    /// The most threads in a workgroup. Ours all lie along x.
    pub(crate) fn threads(&self) -> u32 {
        self.limits
            .max_compute_invocations_per_workgroup
            .min(self.limits.max_compute_workgroup_size_x)
    }

    /// The alignment of scratch pieces, and the width of their red zones.
    pub(crate) fn piece_align(&self) -> u64 {
        self.limits.min_storage_buffer_offset_alignment.max(256).into()
    }

    /// Native wgpu allows it. WebGPU refuses the dispatch, and with it the whole submit.
    pub(crate) fn writable_bindings_may_overlap(&self) -> bool {
        self.backend != Backend::BrowserWebGpu
    }

    /// The most bytes of an operand that one binding holds wherever they start, red zones
    /// included, when `writable` operands could overlap. Under 2 GiB, indices of 4-bit elements fit
    /// 32 bits.
    pub(crate) fn binding_room(&self, writable: usize) -> u64 {
        let sharers = if self.writable_bindings_may_overlap() { 1 } else { writable as u64 };
        let binding = self.limits.max_storage_buffer_binding_size.min(1 << 31);
        (binding / sharers).saturating_sub(4 * self.piece_align())
    }

    /// The storage buffers that a kernel can bind, beside a uniform for its scalars.
    pub(crate) fn bindings(&self) -> usize {
        let all = self.limits.max_buffers_and_acceleration_structures_per_shader_stage;
        self.limits.max_storage_buffers_per_shader_stage.min(all.saturating_sub(1)) as usize
    }
}

const MATRIX_FEATURES: Features =
    Features::EXPERIMENTAL_COOPERATIVE_MATRIX.union(Features::SHADER_F16).union(Features::SUBGROUP);

/// Adds to your device's descriptor the features and limits that make wgemm fast, as far as
/// `adapter` has them. It takes nothing away. wgemm is right without them.
///
/// # Cooperative matrices
///
/// They make f16 and 8-bit products several times faster, but wgpu counts them as experimental.
/// They are added only if the descriptor already carries wgpu's token, which is `unsafe` to make:
/// with it you accept that experimental code may have bugs, undefined behaviour included. An
/// [`Engine`](crate::Engine) checks them on a known product before it uses them.
///
/// ```
/// use wgemm::wgpu;
/// # let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
///
/// let mut descriptor = wgpu::DeviceDescriptor::default();
/// // SAFETY: we accept wgpu's experimental features.
/// descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
/// wgemm::recommend(&adapter, &mut descriptor);
/// let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn recommend<L>(adapter: &wgpu::Adapter, descriptor: &mut wgpu::wgt::DeviceDescriptor<L>) {
    let mut wanted = Features::SHADER_F16
        | Features::IMMEDIATES
        | Features::PIPELINE_CACHE
        | Features::TIMESTAMP_QUERY;
    // At other subgroup sizes lavapipe lists matrices but lacks the feature, and wgpu then panics.
    let info = adapter.get_info();
    let phantom = info.device_type == DeviceType::Cpu && info.subgroup_max_size != 8;
    if !phantom
        && descriptor.experimental_features.is_enabled()
        && adapter.features().contains(MATRIX_FEATURES)
    {
        wanted |= MATRIX_FEATURES | Features::SUBGROUP_BARRIER | Features::SHADER_I16;
    }
    descriptor.required_features |= wanted & adapter.features();

    let (limits, best) = (&mut descriptor.required_limits, adapter.limits());
    macro_rules! raise {
        ($($limit:ident),*) => { $(limits.$limit = limits.$limit.max(best.$limit);)* };
    }
    raise!(
        max_buffer_size,
        max_storage_buffer_binding_size,
        max_storage_buffers_per_shader_stage,
        max_buffers_and_acceleration_structures_per_shader_stage,
        max_compute_workgroup_storage_size,
        max_compute_invocations_per_workgroup,
        max_compute_workgroup_size_x,
        max_immediate_size
    );
}
