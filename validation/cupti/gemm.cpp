// GEMMs by cuBLASLt, with its heuristic's first choice, as PyTorch takes it.
#include <cublasLt.h>
#include <fmt/core.h>

#include "validation/cupti/workloads.hpp"

namespace warpline {
namespace {

using device::Element;

constexpr std::size_t kWorkspaceBytes = 32U << 20U;
constexpr std::uint32_t kOneInE4M3 = 0x38;
constexpr std::uint32_t kOneInUe8M0 = 0x7F;

void check_cublas(cublasStatus_t status, std::string_view call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  check_cuda(cudaGetLastError(), call);
  const std::string message = fmt::format("{} failed: {}", call, cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) throw Unsupported(message);
  throw MeasureError(message);
}

cudaDataType type_of(Element element) {
  constexpr std::array kTypes{CUDA_R_32F, CUDA_R_16BF, CUDA_R_16F, CUDA_R_8F_E4M3, CUDA_R_4F_E2M1};
  return kTypes.at(static_cast<std::size_t>(element));
}

using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

/// A row-major matrix of `lines` x `length`, which column-major cuBLAS sees as its transpose.
Layout layout_of(Element element, Count lines, Count length, Count batch) {
  cublasLtMatrixLayout_t created = nullptr;
  check_cublas(cublasLtMatrixLayoutCreate(&created, type_of(element), as_size(length),
                                          as_size(lines), length),
               "cublasLtMatrixLayoutCreate");
  Layout layout(created);
  if (batch == 1) return layout;
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    check_cublas(cublasLtMatrixLayoutSetAttribute(created, attribute, &value, sizeof value),
                 "cublasLtMatrixLayoutSetAttribute");
  };
  set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(batch));
  set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, lines * length);
  return layout;
}

/// An operand with `lines` rows or columns of C, stored with k last or with k first.
Layout operand_layout(Element element, Count lines, const Gemm& gemm, bool is_stored_along_k) {
  return is_stored_along_k ? layout_of(element, lines, gemm.k, gemm.batch)
                           : layout_of(element, gemm.k, lines, gemm.batch);
}

cublasLtEpilogue_t epilogue_of(GemmEpilogue epilogue) {
  using enum GemmEpilogue;
  const bool biased = adds_bias(epilogue);
  if (epilogue == relu || epilogue == bias_relu)
    return biased ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  if (epilogue == gelu || epilogue == bias_gelu)
    return biased ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  return biased ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

/// cuBLAS is column-major, so it is asked for C^T, with the weights as its first operand.
class GemmWorkload final : public Workload {
 public:
  GemmWorkload(Gemm gemm, const Streams& streams)
      : gemm_(std::move(gemm)),
        streams_(streams),
        operand_(element_of(gemm_.dtype)),
        result_(gemm_.accumulate                     ? Element::fp32
                : format_of(gemm_.dtype).quantized() ? Element::bf16
                                                     : operand_),
        weights_(operand_layout(operand_, gemm_.n, gemm_, gemm_.layout == GemmLayout::nt)),
        input_(operand_layout(operand_, gemm_.m, gemm_, gemm_.layout != GemmLayout::tn)),
        output_(layout_of(result_, gemm_.m, gemm_.n, gemm_.batch)) {
    cublasLtHandle_t handle = nullptr;
    check_cublas(cublasLtCreate(&handle), "cublasLtCreate");
    handle_.reset(handle);
    cublasLtMatmulDesc_t product = nullptr;
    check_cublas(
        cublasLtMatmulDescCreate(
            &product,
            gemm_.dtype == DataType::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
            CUDA_R_32F),
        "cublasLtMatmulDescCreate");
    product_.reset(product);
    set(CUBLASLT_MATMUL_DESC_TRANSA, gemm_.layout == GemmLayout::nt ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, gemm_.layout == GemmLayout::tn ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(gemm_.epilogue));
    if (adds_bias(gemm_.epilogue)) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias_.data());
    if (!format_of(gemm_.dtype).microscaled) return;
    const auto mode = gemm_.dtype == DataType::nvfp4 ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3
                                                     : CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0;
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, mode);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, mode);
  }

  void add_copy() override {
    copies_.push_back({DeviceTensor::random(operand_, gemm_.batch * gemm_.n * gemm_.k),
                       DeviceTensor::random(operand_, gemm_.batch * gemm_.m * gemm_.k),
                       {result_, gemm_.batch * gemm_.m * gemm_.n},
                       unit_scales(gemm_.n),
                       unit_scales(gemm_.m)});
    if (copies_.size() == 1) choose_kernel();
  }

  void launch(Count copy, int stream) override {
    const Operands& operands = copies_[as_size(copy)];
    const float alpha = 1;
    const float beta = gemm_.accumulate ? 1 : 0;
    point_at_scales(operands);
    check_cublas(cublasLtMatmul(handle_.get(), product_.get(), &alpha, operands.weights.data(),
                                weights_.get(), operands.input.data(), input_.get(), &beta,
                                operands.result.data(), output_.get(), operands.result.data(),
                                output_.get(), &choice_.algo, workspace_.data(), kWorkspaceBytes,
                                streams_.at(as_size(stream))),
                 "cublasLtMatmul");
  }

  void check() override {
    const Operands& first = copies_.front();
    check_gemm(gemm_, first.input.reader(), first.weights.reader(), first.result.reader(),
               bias_.reader());
  }

 private:
  struct Operands {
    DeviceTensor weights;
    DeviceTensor input;
    DeviceTensor result;
    DeviceTensor weight_scales;
    DeviceTensor input_scales;
  };

  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    check_cublas(cublasLtMatmulDescSetAttribute(product_.get(), attribute,
                                                static_cast<const void*>(&value), sizeof value),
                 "cublasLtMatmulDescSetAttribute");
  }

  [[nodiscard]] DeviceTensor unit_scales(Count lines) const {
    const Format& format = format_of(gemm_.dtype);
    if (!format.microscaled)
      return DeviceTensor::constant(Element::fp32, 1, device::encode(Element::fp32, 1));
    return DeviceTensor::constant(Element::e4m3, rounded(scale_bytes(format, lines, gemm_.k)),
                                  gemm_.dtype == DataType::nvfp4 ? kOneInE4M3 : kOneInUe8M0);
  }

  void point_at_scales(const Operands& operands) {
    if (!format_of(gemm_.dtype).quantized()) return;
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, operands.weight_scales.data());
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, operands.input_scales.data());
  }

  void choose_kernel() {
    point_at_scales(copies_.front());
    cublasLtMatmulPreference_t created = nullptr;
    check_cublas(cublasLtMatmulPreferenceCreate(&created), "cublasLtMatmulPreferenceCreate");
    const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference(created);
    check_cublas(
        cublasLtMatmulPreferenceSetAttribute(created, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                             &kWorkspaceBytes, sizeof kWorkspaceBytes),
        "cublasLtMatmulPreferenceSetAttribute");
    int found = 0;
    check_cublas(
        cublasLtMatmulAlgoGetHeuristic(handle_.get(), product_.get(), weights_.get(), input_.get(),
                                       output_.get(), output_.get(), created, 1, &choice_, &found),
        "cublasLtMatmulAlgoGetHeuristic");
    if (found == 0) throw Unsupported("cuBLASLt has no kernel for it");
  }

  Gemm gemm_;
  Streams streams_;
  Element operand_;
  Element result_;
  Layout weights_;
  Layout input_;
  Layout output_;
  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> product_;
  cublasLtMatmulHeuristicResult_t choice_{};
  /// The bias has C's type, except that it is always BF16 in a quantised GEMM.
  DeviceTensor bias_ =
      DeviceTensor::random(format_of(gemm_.dtype).quantized() ? Element::bf16 : result_, gemm_.n);
  DeviceTensor workspace_ = device_bytes(kWorkspaceBytes);
  std::vector<Operands> copies_;
};

}  // namespace

std::unique_ptr<Workload> gemm_workload(const Gemm& gemm, const Streams& streams) {
  return std::make_unique<GemmWorkload>(gemm, streams);
}

std::string dotted_version(Count version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

std::string cublas_version() {
  return "cuBLASLt " + dotted_version(static_cast<Count>(cublasLtGetVersion()));
}

}  // namespace warpline
