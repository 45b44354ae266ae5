// The cases that a trace's operators become.
#include <filesystem>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "tests/support/traces.hpp"

namespace warpline::traced {
namespace {

using testing::HasSubstr;

/// The cells of the first row, for one call of an operator. The row must also be predicted.
std::string case_cells(std::string_view names, std::string_view name, const std::string& arguments,
                       const Names& kernels, std::string_view grid = "1,1,1", int threads = 128) {
  const std::string text = of(operator_call(name, arguments, kernels, 100, grid, threads));
  const Outcome outcome = imported(text);
  if (cells(outcome, "op") != "-") {
    EXPECT_GT(run_line("predict -", text).number("time_us"), 0) << name;
  }
  return cells(outcome, names);
}

constexpr std::string_view kMap = "function dims reads writes functor access cta_elements";
constexpr std::string_view kStrided = "at::native::elementwise_kernel<128, 4, f>";

TEST(TraceTensors, AnElementwiseOperatorKeepsItsStridesAndBroadcasts) {
  EXPECT_EQ(
      case_cells(kMap, "aten::mul", inputs("[64],[4,8,64]", "float;bf16", "", "[1],[64,256,1]"),
                 {kStrided}, "4,1,1"),
      "map 4x8x64 fp32@0x0x1+bf16@64x256x1 fp32 add strided 512");
  EXPECT_EQ(
      case_cells(kMap, "aten::copy_",
                 inputs("[8,64],[8,64],[]", "bf16;float;Scalar", ";;False", "[64,1],[1,8],[]"),
                 {kStrided}),
      "map 8x64 fp32@1x8 bf16@64x1 copy strided 512");
  EXPECT_EQ(
      case_cells(kMap, "aten::fill_", inputs("[4096],[]", "float;Scalar", ";0."),
                 {"vectorized_elementwise_kernel<4, FillFunctor<float>, std::array<char*, 1ul> >"},
                 "4,1,1"),
      "map 4096 - fp32 copy vectorized 1024");
  // A number is no operand, a comparison gives a mask, and an `out` argument is not read.
  EXPECT_EQ(case_cells("reads writes", "aten::gt", inputs("[9],[]", "long int;double"), {kStrided}),
            "int64 bool");
  EXPECT_EQ(
      case_cells("reads writes", "aten::add", inputs("[9],[9],[],[9]", "bf16;bf16;Scalar;bf16"),
                 {"vectorized_elementwise_kernel<4, f, std::array<char*, 3ul> >"}),
      "bf16+bf16 bf16");
}

TEST(TraceTensors, TheFunctorFollowsTheOperator) {
  const auto functor = [](std::string_view name, std::string_view value) {
    return case_cells("functor", name, inputs("[512],[]", "float;Scalar", value), {kStrided});
  };
  EXPECT_EQ(functor("aten::gelu_backward", ""), "gelu");
  EXPECT_EQ(functor("aten::tanh_backward", ""), "add");  // it has the result already
  EXPECT_EQ(functor("aten::pow", ";2"), "add");
  EXPECT_EQ(functor("aten::pow", ";1.7"), "pow");
  EXPECT_EQ(case_cells("writes functor cta_elements", "aten::native_dropout",
                       inputs("[1024,1024]", "bf16"), {"fused_dropout_kernel_vec"}, "128,1,1", 256),
            "bf16+bool random 8192");
}

TEST(TraceTensors, AnUnlistedOperatorCountsIfItsGridFitsItsArguments) {
  const std::string arguments = inputs("[100,512],[512]", "float;float");
  EXPECT_EQ(case_cells("op dims", "aten::hypot", arguments, {kStrided}, "100,1,1"),
            "tensor 100x512");
  EXPECT_EQ(case_cells("op", "aten::hypot", arguments, {kStrided}, "7,1,1"), "-");
  EXPECT_EQ(case_cells("op", "aten::sort", arguments, {"radixSortKVInPlace"}, "100,1,1"), "-");
}

TEST(TraceTensors, AReductionHasItsAxes) {
  const auto axes = [](std::string_view name, std::string_view sizes, std::string_view values) {
    return case_cells("function axes", name, inputs(sizes, "float", values),
                      {"at::native::reduce_kernel<512, 1>"});
  };
  EXPECT_EQ(axes("aten::sum", "[2,3,4],[],[],[]", ";[0, -2];True;"), "reduce 0+1");
  EXPECT_EQ(axes("aten::sum", "[2,3,4,5,6,7,8],[]", ";6"), "reduce 0+1+2+3+4+5+6");  // 6 is a type
  EXPECT_EQ(axes("aten::linalg_vector_norm", "[2,3,4],[],[],[],[]", ";2;[-1];False;"), "reduce 2");
  EXPECT_EQ(axes("aten::argmax", "[2,3,4],[],[]", ";1;False"), "reduce 1");
}

TEST(TraceTensors, NormsAndSoftmaxHaveBothPasses) {
  constexpr std::string_view kNorm = "function dims pass axes kernel_count";
  EXPECT_EQ(case_cells(kNorm, "aten::native_layer_norm_backward",
                       inputs("[8,4,64],[8,4,64],[]", "bf16;bf16", ";;[4, 64]"),
                       {"layer_norm_grad_input_kernel", "GammaBetaBackward"}),
            "layer_norm 8x4x64 backward 1+2 2");
  EXPECT_EQ(case_cells(kNorm, "aten::native_group_norm",
                       inputs("[2,64,8,8]", "float", ";;;2;64;64;32;1e-05"), {"a", "b", "c"}),
            "group_norm 2x32x2x64 - - 3");
  EXPECT_EQ(case_cells("function reads writes axes", "aten::_log_softmax",
                       inputs("[8,50257],[],[]", "bf16", ";-1;True"), {"cunn_SoftMaxForward"}),
            "softmax bf16 fp32 1");
  const auto batch_norm = [](std::string_view trains) {
    return case_cells("function reads", "aten::cudnn_batch_norm",
                      inputs("[2,8,4,4]", "float", fmt::format(";;;;;{}", trains), "[128,1,32,8]"),
                      {"bn_fw"});
  };
  EXPECT_EQ(batch_norm("True"), "batch_norm fp32@128x1x32x8");
  EXPECT_EQ(batch_norm("False"), "map fp32@128x1x32x8");
}

TEST(TraceTensors, MovesHaveTheSizeOfWhatTheyMove) {
  constexpr std::string_view kMove = "function dims reads writes";
  EXPECT_EQ(
      case_cells(kMove, "aten::cat", inputs("[[4,32],[0],[4,96]],[]", "TensorList;Scalar", ";-1"),
                 {"CatArrayBatchedCopy<OpaqueType<4u>"}),
      "concat 4x128 fp32 -");
  EXPECT_EQ(case_cells(kMove, "aten::index_select",
                       inputs("[1000,64],[],[20]", "bf16;Scalar;long int", ";0;"),
                       {"indexSelectLargeIndex"}),
            "gather 20x64 bf16*64000+int64*20 -");
  EXPECT_EQ(case_cells(kMove, "aten::embedding_dense_backward",
                       inputs("[2,10,64],[2,10],[]", "float;long int;Scalar", ";;1000"), {"k"}),
            "scatter 20x64 fp32+int64*20 fp32*64000");
  EXPECT_EQ(case_cells(kMove, "aten::index", inputs("[1000,64],[]", "bf16;"),
                       {"index_elementwise_kernel"}, "10,1,1"),
            "gather 80x64 bf16*64000 -");
  // (112 + 2 x 1 - 3) / 2 + 1 is 56.
  EXPECT_EQ(case_cells("dims writes taps", "aten::max_pool2d_with_indices",
                       inputs("[2,64,112,112]", "float", ";[3, 3];[2, 2];[1, 1]"), {"k"}),
            "2x64x56x56 fp32+int64 9");
  EXPECT_EQ(case_cells("dims taps", "aten::upsample_bilinear2d",
                       inputs("[2,3,8,8]", "float", ";[16, 24]"), {"k"}),
            "2x3x16x24 4");
}

TEST(TraceTensors, AnOptimisersKernelIsReadFromItsNameAndGrid) {
  constexpr std::string_view kLists = "function dims reads writes functor";
  EXPECT_EQ(case_cells(kLists, "aten::_fused_adamw_", inputs("[],[]", "TensorList;TensorList"),
                       {"multi_tensor_apply_kernel<FusedOptimizerTensorListMetadata<4>, "
                        "FusedAdamMathFunctor<float, 4, (ADAM_MODE)1, false>"},
                       "320,1,1"),
            "foreach 20971520 fp32+fp32+fp32+fp32 fp32+fp32+fp32 adam");
  EXPECT_EQ(case_cells(kLists, "aten::_foreach_add_",
                       inputs("[[70000],[8]],[[70000],[8]]", "TensorList;TensorList"),
                       {"multi_tensor_apply_kernel<TensorListMetadata<2>, "
                        "BinaryOpListAlphaFunctor<c10::BFloat16, 2, 2, 0>"},
                       "3,1,1"),
            "foreach 70008 bf16+bf16 bf16 add");
}

TEST(TraceTensors, ACompiledKernelMovesEachArgumentOnce) {
  const auto compiled = [](std::string_view name, const std::string& arguments) {
    return case_cells("dims reads writes functor axes", name, arguments, {name}, "64,1,1");
  };
  EXPECT_EQ(compiled("triton_poi_fused_addmm_gelu_0",
                     inputs("[64,512],[512],[64,512],[]", "bf16;float;bf16;Scalar", ";;;32768")),
            "32768 bf16+fp32*512 bf16 gelu -");
  EXPECT_EQ(compiled("triton_poi_fused_mul_silu_1",
                     inputs("[64,512],[64,512],[]", "bf16;bf16;Scalar", ";;32768")),
            "32768 bf16+bf16 bf16 silu -");  // in place
  // Only the rows that it looks up are read of the table.
  EXPECT_EQ(compiled("triton_per_fused_embedding_native_layer_norm_2",
                     inputs("[64],[50000,512],[64,512],[],[]", "long int;float;bf16;Scalar;Scalar",
                            ";;;64;512")),
            "64x512 int64*64+fp32 bf16 normalize 1");
}

TEST(TraceTensors, AnExtensionsNormNeedsBothNames) {
  const std::string arguments = inputs("[8,128,1024],[1024]", "bf16;bf16");
  EXPECT_EQ(case_cells("function reads axes", "FusedLayerNormAffineFunctionBackward", arguments,
                       {"cuComputeGradInput"}),
            "fused bf16+bf16 2");
  EXPECT_EQ(case_cells("op", "CompiledFunction", arguments, {"layer_norm_kernel"}), "-");
}

TEST(TraceProducts, TheLayoutAndTheEpilogueFollowTheArguments) {
  const auto layout = [](std::string_view strides) {
    return case_cells("layout", "aten::mm", inputs("[64,32],[32,16]", "bf16;bf16", "", strides),
                      {"k"});
  };
  EXPECT_EQ(layout("[32,1],[1,32]"), "-");
  EXPECT_EQ(layout("[32,1],[16,1]"), "nn");
  EXPECT_EQ(layout("[1,64],[16,1]"), "tn");
  EXPECT_EQ(case_cells("epilogue", "aten::addmm",
                       inputs("[64,16],[64,32],[32,16]", "bf16;bf16;bf16"), {"k"}),
            "-");
  EXPECT_EQ(case_cells("epilogue", "aten::_addmm_activation",
                       inputs("[16],[64,32],[32,16]", "bf16;bf16;bf16", ";;;1;1;True"), {"k"}),
            "bias_gelu");
}

constexpr std::string_view kTile = "impl tile_m tile_n tile_k stages cluster_m cluster_n split_k";

std::string large_product(std::string_view kernel_name, std::string_view grid = "1,1,1") {
  return of(operator_call("aten::mm", inputs("[4096,4096],[4096,4096]", "bf16;bf16"), {kernel_name},
                          100, grid));
}

TEST(TraceProducts, AKernelsNameGivesItsTileWithCublassSidesSwapped) {
  const auto tile = [](std::string_view name, std::string_view grid = "1,1,1") {
    return cells(imported(large_product(name, grid)), kTile);
  };
  EXPECT_EQ(tile("nvjet_tst_256x128_64x4_1x2_h_bz_coopA_TNT"), "cublas 128 256 64 4 2 1 1");
  EXPECT_EQ(tile("nvjet_sm100_tst_64x8_64x16_2x1_v_bz_splitK_TNT"), "cublas 8 64 64 16 1 2 -");
  EXPECT_EQ(tile("sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x256x64_warpgroupsize2x1x1_"
                 "execute_segment_k_off_kernel__5x_cublas"),
            "cublas 256 128 64 - - - 1");
  EXPECT_EQ(tile("void "
                 "cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2>"
                 "(cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2::Params)"),
            "cublas_sm80 128 256 64 3 1 1 1");
  EXPECT_EQ(tile("ampere_bf16_s16816gemm_bf16_128x64_ldg8_f2f_stages_32x6_tn", "32,64,3"),
            "cublas_sm80 64 128 32 6 1 1 3");
  EXPECT_EQ(tile("cutlass3x_sm100_tensorop_s256x128x16gemm_bf16_bf16_f32_bf16_bf16_256x128x64_"
                 "2x1x1_0_tnt_align8_2sm"),
            "cublas 128 128 64 - 1 2 1");
}

TEST(TraceProducts, TheTileHoldsOnlyOnItsArchitectureAndWhereItFits) {
  const std::string text =
      large_product("ampere_bf16_s16816gemm_bf16_128x64_ldg8_f2f_stages_32x6_tn");
  const auto alone = [](const std::string& flags) {
    return run_line("gemm --m 4096 --n 4096 --k 4096 --sustained --format csv " + flags)
        .number("time_us");
  };
  const std::string tile =
      " --impl cublas_sm80 --tile-m 64 --tile-n 128 --tile-k 32 --stages 6 --split-k 1";
  for (const std::string& file : {text, imported(text).out}) {
    EXPECT_EQ(run_line("predict - --hw h200", file).number("time_us"), alone("--hw h200" + tile));
    EXPECT_EQ(run_line("predict - --hw b200", file).number("time_us"), alone("--hw b200"));
  }
  EXPECT_EQ(run_line("predict - --hw b200 --tile-m 96", text).number("time_us"),
            alone("--hw b200 --tile-m 96"));
  EXPECT_EQ(run_line("compare - --hw h100 --try hw=b200 --format csv", text).number("time_us", 1),
            alone("--hw b200"));
  EXPECT_EQ(
      run_line("predict -", large_product("nvjet_tst_512x512_64x9_1x1_TNT")).number("time_us"),
      alone("--hw h100"));
}

TEST(TraceProducts, GroupsAreTakenAsEven) {
  constexpr std::string_view kGroups = "op dtype m n k groups batch";
  const std::string forward = inputs("[8192,2048],[128,2048,1536],[128]", "bf16;bf16;int");
  EXPECT_EQ(case_cells(kGroups, "aten::_grouped_mm", forward, {"k"}),
            "gemm bf16 8192 1536 2048 128 -");
  EXPECT_THAT(imported(of(operator_call("aten::_grouped_mm", forward, {"k"}))).err,
              HasSubstr("assume even groups"));
  EXPECT_EQ(case_cells(kGroups, "aten::_scaled_grouped_mm",
                       inputs("[8192,2048],[128,2048,1536],[8192],[128,1536],[128]",
                              "c10::Float8_e4m3fn;c10::Float8_e4m3fn;float;float;int"),
                       {"k"}),
            "gemm fp8 8192 1536 2048 128 -");
  // The weights' gradient sums over each group's tokens.
  EXPECT_EQ(case_cells(kGroups, "aten::_grouped_mm",
                       inputs("[2048,8192],[8192,1536],[128]", "bf16;bf16;int"), {"k"}),
            "gemm bf16 2048 1536 64 - 128");
}

TEST(TraceProducts, TransformerEnginesFlagsSayWhichOperandIsTransposed) {
  const auto product = [](std::string_view first, std::string_view second, std::string_view result,
                          int turns_first, int turns_second) {
    return case_cells(
        "dtype m n k layout", "tex_ts::te_gemm_ts",
        inputs(fmt::format("[{}],[0],[],[],[],[{}],[0],[],[],[],[{}]", first, second, result),
               "bf16", fmt::format(";;;;{};;;;;{}", turns_first, turns_second)),
        {"k"});
  };
  EXPECT_EQ(product("6144,4096", "8192,4096", "8192,6144", 1, 0), "bf16 8192 6144 4096 -");
  EXPECT_EQ(product("6144,4096", "8192,6144", "8192,4096", 0, 0), "bf16 8192 4096 6144 nn");
  EXPECT_EQ(product("8192,4096", "8192,6144", "6144,4096", 0, 1), "bf16 6144 4096 8192 tn");
}

TEST(TraceProducts, ALinearFunctionsBackwardPassHasItsForwardOnesShapes) {
  const std::string sequence = R"(,"Sequence number":5)";
  // Its input has a quarter of the tokens, as under sequence parallelism.
  const Outcome outcome = imported(
      of(operator_call("_LayerNormLinear",
                       inputs("[512,1,1024],[1024],[],[3072,1024]", "bf16;bf16;;bf16") + sequence,
                       {"rmsnorm_fwd_tuned_kernel", "nvjet_qqtst_TNT"}) +
         operator_call("_LayerNormLinearBackward", inputs("[2048,1,3072]", "bf16") + sequence,
                       {"nvjet_tst_NNT", "nvjet_tss_NTN"}, 300)));
  constexpr std::string_view kProduct = "op dtype m n k layout accumulate";
  EXPECT_EQ(cells(outcome, "function dims"), "fused 512x1x1024");
  EXPECT_EQ(cells(outcome, kProduct, 1), "gemm fp8 2048 3072 1024 - -");
  EXPECT_EQ(cells(outcome, kProduct, 2), "gemm bf16 2048 1024 3072 nn -");
  EXPECT_EQ(cells(outcome, kProduct, 3), "gemm bf16 3072 1024 2048 tn true");
}

TEST(TraceProducts, ACopyWithinAProductIsACaseOfItsOwn) {
  const Outcome outcome = imported(
      of(operator_call("aten::mm", inputs("[64,32],[32,16]", "bf16;bf16"), {kStrided, "gemm"}) +
         event("cpu_op", "aten::copy_", 108, 5, inputs("[64,32],[64,32]", "bf16;bf16"))));
  EXPECT_THAT(outcome.column("op"), testing::ElementsAre("tensor", "gemm"));
}

TEST(TraceConvolutions, HaveTheirBackendsArgumentsAndKernels) {
  constexpr std::string_view kSizes =
      "dtype in_channels out_channels image filter filter_stride padding groups channels_last "
      "gradients";
  EXPECT_EQ(
      case_cells(
          kSizes, "aten::cudnn_convolution",
          inputs("[8,3,224,224],[64,3,7,7]", "float;float", ";;[3, 3];[2, 2];[1, 1];1"),
          {"nchwToNhwcKernel", "sm90_xmma_fprop_implicit_gemm_f32f32_tf32f32_f32_nhwckrsc_nhwc"}),
      "tf32 3 64 224x224 7x7 2x2 3x3 - false -");
  EXPECT_EQ(
      case_cells(
          kSizes, "aten::convolution_backward",
          inputs("[8,96,8,14,14],[8,96,8,14,14],[96,1,3,3,3]", "bf16;bf16;bf16",
                 ";;;[0];[1, 1, 1];[1, 1, 1];[1, 1, 1];False;[0, 0, 0];96;[False, True, False]"),
          {"conv_depthwise3d_cuda_backward_weight_kernel"}),
      "bf16 96 96 8x14x14 3x3x3 1x1x1 1x1x1 96 false weights");
  // A backend that is not listed runs inside _convolution. Its weights are [in, out, ...] here.
  const Outcome outcome = imported(
      of(operator_call("aten::_convolution",
                       inputs("[1,64,100],[64,32,4]", "bf16;bf16", ";;;[2];[1];[1];True;[0];1"),
                       {"col2im"}) +
         event("cpu_op", "aten::slow_conv_transpose2d", 105, 20, inputs("[1,64,1,100]", "bf16"))));
  EXPECT_EQ(cells(outcome, "in_channels out_channels transposed"), "64 32 true");
}

TEST(TraceAttention, TakesFp32MasksAndPackedSequences) {
  EXPECT_EQ(
      case_cells("impl dtype q_len heads causal score_bias", "aten::_efficient_attention_forward",
                 inputs("[2,512,12,64],[2,512,12,64],[2,512,12,64],[2,12,512,512]",
                        "float;float;float;float", ";;;;;;;;0.;0"),
                 {"fmha_cutlassF_f32_aligned_64x64_rf_sm80"}),
      "xformers fp32 512 12 false true");
  EXPECT_EQ(
      case_cells("batch q_len kv_heads causal varlen", "flash_attn::_flash_attn_varlen_forward",
                 inputs("[4096,8,64],[4096,2,64],[4096,2,64],[5],[5]", "bf16;bf16;bf16;int;int",
                        ";;;;;2000;2000;0.;0.125;True;-1;-1"),
                 {"flash_fwd_kernel"}),
      "4 1024 2 true true");
}

TEST(TraceAttention, TheMathBackendIsItsOperators) {
  const std::string scores = inputs("[8,64,64],[],[]", "float;Scalar;Scalar", ";-1;False");
  const Outcome outcome = imported(
      of(event("cpu_op", "aten::scaled_dot_product_attention", 0, 500,
               inputs("[1,8,64,32],[1,8,64,32],[1,8,64,32]", "float")) +
         operator_call("aten::bmm", inputs("[8,64,32],[8,32,64]", "float;float"), {"sgemm"}) +
         operator_call("aten::_softmax", scores, {"softmax_warp_forward"}, 200)));
  EXPECT_THAT(outcome.column("op"), testing::ElementsAre("gemm", "tensor"));
}

TEST(TraceAttention, KeepsItsLibraryWhereThatRuns) {
  const std::string sequence = R"(,"Sequence number":9)";
  const std::string text =
      of(operator_call(
             "FlashAttnFunc",
             inputs("[2,512,8,64],[2,512,8,64],[2,512,8,64]", "bf16;bf16;bf16", ";;;0.125;True") +
                 sequence,
             {"flash::FlashAttnFwdSm90"}) +
         operator_call("FlashAttnFuncBackward", inputs("[2,512,8,64]", "bf16") + sequence,
                       {"flash::FlashAttnBwdSm90"}, 300));
  EXPECT_EQ(cells(run_line("predict -", text), "used_impl pass causal", 1), "fa3 backward true");
  EXPECT_EQ(cells(run_line("predict - --hw b200", text), "used_impl"), "fa4");
}

std::string collective_trace(std::string_view name, int ranks, std::string_view more) {
  return of(event(
      "kernel", "nccl", 1, 5,
      fmt::format(
          R"("Collective name":"{}","In msg nelems":134217728,"Group size":{},"dtype":"BFloat16",{})",
          name, ranks, more)));
}

TEST(TraceCollectives, GoOnTheLinksOfTheirRanks) {
  const auto among = [](int count, std::string_view ranks) {
    return run_line(
        "predict -",
        collective_trace("allreduce", count, fmt::format(R"("Process Group Ranks":"{}")", ranks)));
  };
  // 2 x 7/8 x 256 MiB at 50 GB/s.
  EXPECT_NEAR(among(8, "[0, 8, 16, 24, 32, 40, 48, 56]").number("time_us"), 9395, 400);
  EXPECT_EQ(cells(among(8, "[8, 9, 10, 11, 12, 13, 14, 15]"), "stride limiter"), "- nvlink");
  EXPECT_EQ(cells(among(64, "[1, 3, 5, 7, 9, ..., 127]"), "stride"), "2");
  EXPECT_EQ(cells(among(2, "[7, 8]"), "stride limiter"), "8 network");
  EXPECT_EQ(cells(among(4, "[0, 1, 8, 9]"), "stride limiter"), "4 network");
}

TEST(TraceCollectives, AnUnevenExchangeIsPricedByItsBusiestLink) {
  const auto exchange = [](std::string_view more) {
    return run_line("predict -", collective_trace("all_to_allv", 4, more));
  };
  const Outcome even = exchange(R"("In split size":"[5, 5, 5, 5]")");
  const Outcome to_one = exchange(R"("In split size":"[0, 20, 0, 0]")");
  EXPECT_EQ(even.number("bytes"), 1 << 28);
  EXPECT_NEAR(to_one.number("bytes") * 3 / 4, 1 << 28, 1);  // all of it leaves the GPU
  EXPECT_EQ(cells(to_one, "validated"), "false");
  EXPECT_THAT(to_one.err, HasSubstr("uneven split sizes"));
  EXPECT_NEAR(
      exchange(R"("Rank":1,"In split size":"[2, 14, 2, 2]","Out split size":"[1, 8, 1, 0]")")
              .number("bytes") *
          3 / 4,
      0.3 * (1 << 28), 1);
}

TEST(TraceCollectives, MayBeDescribedByTheirOperator) {
  EXPECT_EQ(
      case_cells(
          "kind bytes", "record_param_comms",
          R"("Collective name":"allreduce","In msg nelems":1024,"Group size":8,"dtype":"Float")",
          {"ncclKernel_AllReduce"}),
      "all_reduce 4096");
}

TEST(TraceCases, AbsurdArgumentsAreNoCase) {
  for (const std::string_view name :
       {"aten::add", "aten::sum", "aten::mm", "aten::cudnn_convolution",
        "aten::max_pool2d_with_indices", "aten::native_group_norm", "aten::index_select",
        "triton_red_x"}) {
    EXPECT_EQ(
        case_cells("op", name,
                   inputs("[9e15,9e15,3,3],[0,-1],[]", "float;float", ";[99];[0];[-5];[0];0;0"),
                   {"k"}),
        "-")
        << name;
  }
}

class RealTraces : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(in_root("../shared/files"))) GTEST_SKIP() << "../shared is absent";
  }
  static std::string path(std::string_view name) {
    return in_root(fmt::format("../shared/files/torch-trace/{}.json.gz", name));
  }
};

TEST_F(RealTraces, AreNearlyAllModelledAndWithinTheirLimits) {
  for (const auto& [name, limit] :
       {std::pair("h100_bert_small", 0.15), {"h100_qwen1.5_0.5b", 0.10}}) {
    const Outcome outcome = run_line("predict " + path(name));
    const auto times = outcome.column("time_us");
    const auto totals = outcome.column("total_us");
    const auto launches = outcome.column("launches");
    double all = 0;
    double modelled = 0;
    double predicted = 0;
    for (std::size_t row = 0; row < times.size(); ++row) {
      all += std::stod(totals[row]);
      if (times[row].empty()) continue;
      modelled += std::stod(totals[row]);
      predicted += std::stod(times[row]) * std::stod(launches[row]);  // each call is one kernel
    }
    EXPECT_GT(modelled / all, 0.99) << name;
    EXPECT_NEAR(predicted / modelled, 1, limit) << name;
  }
}

TEST_F(RealTraces, PredictAsTheirImportedRowsDo) {
  const std::string file = path("h100_qwen1.5_0.5b");
  const std::string rows = run_line("import --format csv " + file).out;
  for (const std::string hw : {"h100", "b200"})
    EXPECT_EQ(run_line("predict - --hw " + hw, rows).out,
              run_line(fmt::format("predict --hw {} {}", hw, file)).out);
}

TEST_F(RealTraces, ReplayToTheirWallTimes) {
  for (const char* name : {"a100_alexnet_no_shapes", "h100_bert_small", "h100_qwen1.5_0.5b"}) {
    const Outcome outcome = run_line("predict --measured-times " + path(name));
    EXPECT_NEAR(outcome.number("time_us") / outcome.number("measured_us"), 1, 0.003) << name;
    EXPECT_LT(outcome.number("stall_us") / outcome.number("measured_us"), 0.001) << name;
  }
}

}  // namespace
}  // namespace warpline::traced
