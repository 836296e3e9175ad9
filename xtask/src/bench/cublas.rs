//! Timing cuBLAS as wgemm is timed. The library is loaded at run time, so nothing needs CUDA to build.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use cudarc::cublas::sys::{self, cublasOperation_t, cudaDataType};
use cudarc::cublas::{CudaBlas, result};
use cudarc::driver::sys::{CUevent_flags, CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr};
use wgemm::{Argument, DType, Matrix};

use crate::case::{Case, shape, strides};
use crate::oracle::{Method, Oracle};
use crate::timing::{LAP, ROUNDS, copies};

/// What NVIDIA recommends for its largest cards.
const WORKSPACE_BYTES: usize = 32 << 20;

pub struct Cublas {
    blas: CudaBlas,
    stream: Arc<CudaStream>,
    _workspace: CudaSlice<u8>,
}

/// A row-major matrix, as the column-major transpose that cuBLAS sees.
struct Layout {
    operation: cublasOperation_t,
    dtype: cudaDataType,
    leading: i32,
    batch_stride: i64,
}

impl Cublas {
    /// On the CUDA device that has the adapter's name.
    pub fn new(adapter: &str) -> Result<Self> {
        // SAFETY: these only try to open NVIDIA's libraries.
        let present = unsafe { cudarc::driver::sys::is_culib_present() && sys::is_culib_present() };
        ensure!(present, "--vs=cublas needs NVIDIA's driver, and cuBLAS on the loader's path");
        let mut contexts = (0..CudaContext::device_count()? as usize)
            .filter_map(|index| CudaContext::new(index).ok());
        let context = contexts.find(|context| context.name().is_ok_and(|name| name == adapter));
        let context = context.with_context(|| format!("CUDA has no device named {adapter}"))?;
        // SAFETY: everything runs on one stream, so nothing needs events to order it.
        unsafe { context.disable_event_tracking() };
        let stream = context.new_stream()?;
        let (blas, workspace) =
            (CudaBlas::new(stream.clone())?, stream.alloc_zeros::<u8>(WORKSPACE_BYTES)?);
        // SAFETY: the handle is live, and the workspace has this size and is kept as long as it is.
        unsafe {
            sys::cublasSetWorkspace_v2(
                *blas.handle(),
                workspace.device_ptr(&stream).0 as *mut c_void,
                WORKSPACE_BYTES,
            )
            .result()?;
            sys::cublasSetMathMode(
                *blas.handle(),
                sys::cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION,
            )
            .result()?;
        }
        Ok(Self { blas, stream, _workspace: workspace })
    }

    /// The median microseconds of the bare product, checked first; `None` for views that cuBLAS lacks.
    pub fn time(&self, ours: &Oracle) -> Result<Option<f32>> {
        if ours.case.grouping.is_some() || ours.case.gating.is_some() {
            return Ok(None);
        }
        let case = bare(&ours.case);
        let other = (case != ours.case).then(|| Oracle::new(&case));
        let oracle = other.as_ref().unwrap_or(ours);
        let [batch, m, n, k] = case.sizes().map(i32::try_from);
        let (batch, m, n, k) = (batch?, m?, n?, k?);
        let [Some(a_layout), Some(b_layout), Some(c_layout)] =
            case.matrices.map(|matrix| Layout::of(&matrix, batch))
        else {
            return Ok(None);
        };
        if c_layout.operation != cublasOperation_t::CUBLAS_OP_N {
            return Ok(None);
        }

        let stream = &self.stream;
        let [a, b, c] = [Argument::A, Argument::B, Argument::C]
            .map(|argument| stream.clone_htod(&oracle.tensors[&argument].bytes));
        let (a, b, c) = (a?, b?, c?);
        let weights = (0..copies(b.len() as u64))
            .map(|_| stream.clone_dtod(&b))
            .collect::<Result<Vec<_>, _>>()?;
        let start = |slice: &CudaSlice<u8>, argument: Argument| {
            let tensor = &oracle.tensors[&argument];
            (slice.device_ptr(stream).0 + tensor.guard as u64 + tensor.dtype().bytes(tensor.offset))
                as *mut c_void
        };
        let factors = [oracle.alpha, 0.0];
        let [alpha, beta] =
            factors.each_ref().map(|factor| std::ptr::from_ref(factor).cast::<c_void>());
        // Row-major C = A·B is column-major Cᵀ = Bᵀ·Aᵀ. `CUBLAS_COMPUTE_32F` rules out TF32.
        // SAFETY: each allocation holds its matrix's whole span, which the layouts describe, and
        // outlives the stream's work, since this function waits for that before it returns a time.
        #[rustfmt::skip]
        let call = |turn: usize| unsafe {
            result::gemm_strided_batched_ex(
                *self.blas.handle(), b_layout.operation, a_layout.operation, n, m, k, alpha,
                start(&weights[turn % weights.len()], Argument::B), b_layout.dtype, b_layout.leading, b_layout.batch_stride,
                start(&a, Argument::A), a_layout.dtype, a_layout.leading, a_layout.batch_stride, beta,
                start(&c, Argument::C), c_layout.dtype, c_layout.leading, c_layout.batch_stride, batch,
                sys::cublasComputeType_t::CUBLAS_COMPUTE_32F, sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
        };
        call(0)?;
        oracle
            .judge(stream.clone_dtoh(&c)?, Method { tensor_ops: true })
            .map_err(|fault| anyhow!("cuBLAS: {fault}"))?;

        let replay = |calls: usize, rounds: usize| -> Result<f32> {
            stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
            (0..calls).try_for_each(call)?;
            let graph = stream.end_capture(
                CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH,
            )?;
            let graph = graph.context("cuBLAS recorded nothing")?;
            let mark = || {
                Ok(graph
                    .launch()
                    .and_then(|()| stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT)))?)
            };
            let marks = (0..=rounds).map(|_| mark()).collect::<Result<Vec<_>>>()?;
            let mut times = marks
                .windows(2)
                .map(|pair| pair[0].elapsed_ms(&pair[1]))
                .collect::<Result<Vec<f32>, _>>()?;
            Ok(1e3 * *times.select_nth_unstable_by(rounds / 2, f32::total_cmp).1 / calls as f32)
        };
        let calls = ((LAP.as_secs_f32() * 1e6 / replay(2, 1)?) as usize).clamp(1, 200);
        Ok(Some(replay(calls.next_multiple_of(weights.len()), ROUNDS)?))
    }
}

/// The product without its epilogue, and in f16 if cuBLAS lacks its types.
fn bare(case: &Case) -> Case {
    let [a, b, c] = case.matrices.map(|matrix| matrix.dtype());
    let native = a == b && a.is_float() && [a, DType::F32].contains(&c);
    let matrices = case.matrices.map(|matrix| {
        Matrix::strided(
            if native { matrix.dtype() } else { DType::F16 },
            matrix.shape(),
            matrix.strides(),
        )
    });
    Case { offsets: case.offsets, ..Case::new(matrices) }
}

impl Layout {
    fn of(matrix: &Matrix, batch: i32) -> Option<Self> {
        let (shape, strides) = (shape(matrix), strides(matrix));
        let (operation, leading) = match ([shape[4], shape[5]], [strides[4], strides[5]]) {
            ([rows, cols], [leading, 1]) if leading >= cols || rows == 1 => {
                (cublasOperation_t::CUBLAS_OP_N, leading.max(cols))
            }
            ([rows, cols], [1, leading]) if leading >= rows || cols == 1 => {
                (cublasOperation_t::CUBLAS_OP_T, leading.max(rows))
            }
            _ => return None,
        };
        let batch_stride = match Vec::from_iter((0..4).filter(|&axis| shape[axis] > 1))[..] {
            [] => 0,
            [axis] if shape[axis] == batch as u64 => strides[axis],
            _ => return None,
        };
        let dtype = match matrix.dtype() {
            DType::F32 => cudaDataType::CUDA_R_32F,
            DType::BF16 => cudaDataType::CUDA_R_16BF,
            _ => cudaDataType::CUDA_R_16F,
        };
        Some(Self {
            operation,
            dtype,
            leading: leading.try_into().ok()?,
            batch_stride: batch_stride.try_into().ok()?,
        })
    }
}
