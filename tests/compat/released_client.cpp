// A program written against the headers of release a67a6ac. It must compile unchanged and exit 0
// with every later release.
#include <cmath>
#include <iostream>
#include <numeric>

// Every header that the release installed.
#include "hw/document.hpp"
#include "hw/gpu_file.hpp"
#include "hw/inheritance.hpp"
#include "hw/setting.hpp"
#include "hw/spec.hpp"
#include "models/data_type.hpp"
#include "models/interconnect.hpp"
#include "models/machine_builder.hpp"
#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "sim/admission.hpp"
#include "sim/amounts.hpp"
#include "sim/arithmetic.hpp"
#include "sim/breakdown.hpp"
#include "sim/cell.hpp"
#include "sim/corun.hpp"
#include "sim/embedded.hpp"
#include "sim/encoding.hpp"
#include "sim/error.hpp"
#include "sim/field.hpp"
#include "sim/file.hpp"
#include "sim/inline_vec.hpp"
#include "sim/json_place.hpp"
#include "sim/kernel.hpp"
#include "sim/machine.hpp"
#include "sim/makespan.hpp"
#include "sim/occupancy.hpp"
#include "sim/outline.hpp"
#include "sim/partial.hpp"
#include "sim/power.hpp"
#include "sim/profile.hpp"
#include "sim/random.hpp"
#include "sim/resource.hpp"
#include "sim/schedule.hpp"
#include "sim/schema.hpp"
#include "sim/sharing.hpp"
#include "sim/solver.hpp"
#include "sim/statistics.hpp"
#include "sim/table.hpp"
#include "sim/task_graph.hpp"
#include "sim/text.hpp"
#include "sim/units.hpp"
#include "validation/calibration.hpp"
#include "validation/counters.hpp"
#include "validation/evidence.hpp"
#include "validation/import/attach.hpp"
#include "validation/import/json_repair.hpp"
#include "validation/import/line_parser.hpp"
#include "validation/import/nccl_programs.hpp"
#include "validation/import/nccl_ranks.hpp"
#include "validation/import/profile_file.hpp"
#include "validation/import/recording.hpp"
#include "validation/import/replay.hpp"
#include "validation/import/source.hpp"
#include "validation/import/torch_operators.hpp"
#include "validation/import/torch_trace.hpp"
#include "validation/import/trace_events.hpp"
#include "validation/import/trace_links.hpp"
#include "validation/least_squares.hpp"
#include "validation/measurements.hpp"
#include "validation/scoring.hpp"
#include "workloads/advice.hpp"
#include "workloads/case_table.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/ceilings.hpp"
#include "workloads/kernels/attention/backward.hpp"
#include "workloads/kernels/attention/context.hpp"
#include "workloads/kernels/attention/cta_plan.hpp"
#include "workloads/kernels/attention/forward.hpp"
#include "workloads/kernels/attention/helper_kernels.hpp"
#include "workloads/kernels/attention/lower.hpp"
#include "workloads/kernels/attention/mask.hpp"
#include "workloads/kernels/attention/operation.hpp"
#include "workloads/kernels/attention/problem.hpp"
#include "workloads/kernels/attention/recipe.hpp"
#include "workloads/kernels/attention/softmax.hpp"
#include "workloads/kernels/attention/split.hpp"
#include "workloads/kernels/attention/tiled_kernel.hpp"
#include "workloads/kernels/attention/variant.hpp"
#include "workloads/kernels/collective/kernel.hpp"
#include "workloads/kernels/collective/operation.hpp"
#include "workloads/kernels/collective/problem.hpp"
#include "workloads/kernels/collective/recipe.hpp"
#include "workloads/kernels/collective/tuner.hpp"
#include "workloads/kernels/elementwise/kernel.hpp"
#include "workloads/kernels/elementwise/operation.hpp"
#include "workloads/kernels/exchange/kernel.hpp"
#include "workloads/kernels/exchange/operation.hpp"
#include "workloads/kernels/experts/lower.hpp"
#include "workloads/kernels/experts/operation.hpp"
#include "workloads/kernels/experts/problem.hpp"
#include "workloads/kernels/experts/recipe.hpp"
#include "workloads/kernels/gemm/context.hpp"
#include "workloads/kernels/gemm/cta_plan.hpp"
#include "workloads/kernels/gemm/helper_kernels.hpp"
#include "workloads/kernels/gemm/lower.hpp"
#include "workloads/kernels/gemm/main_kernel.hpp"
#include "workloads/kernels/gemm/operation.hpp"
#include "workloads/kernels/gemm/problem.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/kernels/gemm/tile_choice.hpp"
#include "workloads/kernels/gemm/tile_rules.hpp"
#include "workloads/kernels/input_cast.hpp"
#include "workloads/kernels/quantize/kernel.hpp"
#include "workloads/kernels/quantize/operation.hpp"
#include "workloads/kernels/rng/mask_kernel.hpp"
#include "workloads/kernels/rng/operation.hpp"
#include "workloads/kernels/rng/philox.hpp"
#include "workloads/kernels/scan/kernel.hpp"
#include "workloads/kernels/scan/operation.hpp"
#include "workloads/kernels/stream.hpp"
#include "workloads/numerics/emulation.hpp"
#include "workloads/numerics/minifloat.hpp"
#include "workloads/numerics/npy.hpp"
#include "workloads/numerics/study.hpp"
#include "workloads/numerics/tensor.hpp"
#include "workloads/platform.hpp"
#include "workloads/recipe_file.hpp"
#include "workloads/routing/kernel.hpp"
#include "workloads/routing/load.hpp"
#include "workloads/routing/load_file.hpp"
#include "workloads/routing/placement.hpp"
#include "workloads/routing/plan_file.hpp"
#include "workloads/routing/policy.hpp"
#include "workloads/routing/records.hpp"
#include "workloads/routing/sampler.hpp"
#include "workloads/routing/token_matrix.hpp"
#include "workloads/scenarios/backward.hpp"
#include "workloads/scenarios/block.hpp"
#include "workloads/scenarios/corun.hpp"
#include "workloads/scenarios/dropout.hpp"
#include "workloads/scenarios/operation_graph.hpp"
#include "workloads/scenarios/serving/deployment.hpp"
#include "workloads/scenarios/serving/engine.hpp"
#include "workloads/scenarios/serving/expert_plan.hpp"
#include "workloads/scenarios/serving/mixture.hpp"
#include "workloads/scenarios/serving/moe.hpp"
#include "workloads/scenarios/serving/pareto.hpp"
#include "workloads/scenarios/serving/serve.hpp"
#include "workloads/scenarios/serving/step.hpp"
#include "workloads/scenarios/training/casts.hpp"
#include "workloads/scenarios/training/comparison.hpp"
#include "workloads/scenarios/training/recipe.hpp"
#include "workloads/scenarios/training/train.hpp"
#include "workloads/scenarios/whole_model.hpp"
#include "workloads/search/lineage.hpp"
#include "workloads/search/scorer.hpp"
#include "workloads/search/search.hpp"
#include "workloads/search/space.hpp"
#include "workloads/transformer/config.hpp"
#include "workloads/transformer/hugging_face.hpp"
#include "workloads/transformer/model.hpp"
#include "workloads/transformer/model_file.hpp"
#include "workloads/transformer/quantization.hpp"

namespace {

using namespace warpline;

int failures = 0;

void expect(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "FAILED: " << what << '\n';
  ++failures;
}

bool near(double value, double wanted, double share = 1e-9) {
  return std::abs(value - wanted) <= share * std::abs(wanted);
}

double seconds_of(const OperationGraph& graph, const Platform& gpu) {
  return predict(graph, gpu, {.sustained = true}).timeline.seconds;
}

void try_kernels() {
  Platform gpu("h100");
  const Case gemm{Gemm{.m = 16, .n = 8192, .k = 8192}};
  const Prediction before = predict(gemm, gpu);
  expect(before.lowered.roofline.flop == 2.0 * 16 * 8192 * 8192, "a GEMM's FLOP");
  expect(name(before.estimate.limiter()) == "dram", "decode is bound by DRAM");
  expect(evidence_for(gemm, before.lowered, gpu).nearest != nullptr, "measurements back a GEMM");
  expect(rank_hardware_changes(gemm, gpu).front().key == "dram.bandwidth", "the advice");
  expect(gpu.recipe_named<GemmRecipe>("cublas").builtin, "a recipe by its type");
  expect(scan_operation().name == "scan", "an operation's own entry");
  gpu.set("dram.bandwidth", "2x");
  expect(predict(gemm, gpu).estimate.seconds < before.estimate.seconds, "a what-if");
}

void try_errors() {
  const std::string json = "{\n\"a\": 1,\n\"counts\": [1,\n2]\n}";
  expect(json_place("f", json, "counts[1] is odd") == "f, line 4", "the line of a JSON value");
  std::string message;
  try {
    at_json("f", json, [] { throw InputError("a: too small"); });
  } catch (const InputError& error) {
    message = error.what();
  }
  expect(message == "f, line 2: a: too small", "an error gets its line");
}

void try_blocks(const Platform& gpu) {
  const Model llama = load_model("llama3-8b");
  BlockRequest request{.run = {.seq_len = 2048}};
  const Block block = build_block(llama, request);
  expect(block.forward_nodes == block.graph.size(), "prefill has no backward pass");
  expect(block.cache_width == Count{2} * 8 * 128, "keys and values of 8 heads of 128");
  expect(
      block.graph[block.dense.first].name == "ffn up" && block.dense.end == block.dense.first + 3,
      "the dense layer's nodes");
  const std::vector<RepeatedBlock> whole = build_whole_model(llama, request);
  expect(whole.size() == 2 && whole[0].times == 32 && whole[1].block.graph.size() == 1,
         "32 like blocks and a head");
  expect(std::get<Gemm>(whole[1].block.graph[0].item.problem).n == 128256, "the head's width");

  request.phase = BlockPhase::training;
  request.run.dtype = DataType::fp8;
  const OperationGraph head = build_whole_model(llama, request).back().block.graph;
  expect(head.size() == 3 && near(seconds_of(head, gpu), 3 * seconds_of({head[0]}, gpu), 0.3),
         "training adds the head's two gradients");
  const Block trained = build_block(llama, request);
  const CastGraph cast = with_casts(trained.graph, trained.forward_nodes,
                                    gpu.recipe_named<TrainingRecipe>("paper"), "");
  expect(cast.weights.size() == 4 && cast.graph.size() == trained.graph.size() + 8,
         "four linear layers cast their weights, inputs and gradients");
}

void try_dropout(const Platform& gpu) {
  const DropoutResult result =
      predict_dropout(load_model("llama3-8b"), {.run = {.seq_len = 4096}}, gpu);
  expect(result.mask_bytes == 32.0 * 4096 * 4096 / 8, "a bit for each score");
  expect(result.none.seconds() < result.overlap_seconds &&
             result.overlap_seconds < result.sequential.seconds(),
         "the overlap hides part of the generator");
  expect(near(result.fused.seconds(), seconds_of(result.fused.graph, gpu)), "a way's timeline");
  expect(result.recommendation() == "overlap", "the fastest way");
}

void try_experts(const Platform& gpu) {
  const Model model = load_model("qwen3-30b-a3b");
  const Deployment deployment = Deployment{.gpus = 8, .dp = 8, .ep = 8}.completed(model);
  const MoeStudy study({.run = deployment, .batch = 256}, model, gpu);
  const StepTimes step = study.step(Policy::eplb);

  const Block block =
      build_block(model, {.run = {.batch = 32, .seq_len = 2048}, .phase = BlockPhase::decode});
  expect(block.graph[block.routed.first].name == "router" && block.shared.end == 0,
         "the experts' nodes");
  const ExpertPlan plan = plan_experts(deployment, model, gpu.gpu().nvlink);
  Counts layers(48);
  std::iota(layers.begin(), layers.end(), 0);
  const MixtureTimes layer = time_mixture({deployment, model, gpu, plan, block, Counts(8, 32)},
                                          Policy::eplb, *step.dispatch, layers, study.draws());
  expect(near(48 * layer.seconds[StepPart::experts], step.parts[StepPart::experts]) &&
             near(layer.seconds.sum(), step.layer.seconds.sum()) && layer.gpus.size() == 8,
         "a step has 48 such layers");
}

void try_whole_models(const Platform& gpu) {
  const Model model = load_model("llama3-8b");
  const ServeRequest request{.run = {.tp = 1}, .input_len = 512, .output_len = 128};
  const DeployedModel deployed(request.run, model, gpu);
  const Serving served = serve(deployed, request, Policy::eplb, 8);
  expect(near(served.weight_bytes, 2 * 8.03e9, 0.01), "two bytes for each parameter");
  expect(served.tpot() > 15e9 / gpu.gpu().dram.bandwidth, "a step reads the weights");
  const TrainStep step = train(model, {.seq_len = 2048, .batch = 2}, gpu);
  expect(step.tokens == 4096 && near(step.flop, 6 * 7.5e9 * 4096, 0.1),
         "six FLOP for each parameter and token");
}

}  // namespace

int main() {
  try {
    const Platform gpu("h100");
    try_kernels();
    try_errors();
    try_blocks(gpu);
    try_dropout(gpu);
    try_experts(gpu);
    try_whole_models(gpu);
  } catch (const std::exception& error) {
    expect(false, error.what());
  }
  return failures == 0 ? 0 : 1;
}
