#include "models/machine_builder.hpp"

#include "models/sm.hpp"

namespace warpline {
namespace {

/// A link that the GPU lacks gets no traffic.
double link_cost(double bandwidth, double efficiency) {
  return bandwidth > 0 ? 1 / (bandwidth * efficiency) : 0;
}

Amounts<Resource> unit_costs(const GpuSpec& gpu) {
  const double warp = real(kWarpThreads);
  return {
      {Resource::tensor, 1 / gpu.tensor.rate},
      {Resource::issue, warp / gpu.sm.issue_rate},
      {Resource::fma, warp / gpu.sm.fma_rate},
      {Resource::alu, warp / gpu.sm.alu_rate},
      {Resource::imul, warp / gpu.sm.imul_rate},
      {Resource::sfu, warp / gpu.sm.exp_rate},
      {Resource::registers, 1 / gpu.sm.register_bandwidth},
      {Resource::smem, 1 / gpu.smem.bandwidth},
      {Resource::tmem, gpu.tmem.bandwidth > 0 ? 1 / gpu.tmem.bandwidth : 0},
      {Resource::l2_port, 1 / gpu.l2.port_bandwidth},
      {Resource::l2, 1 / gpu.l2.bandwidth},
      {Resource::dram, 1 / (gpu.dram.bandwidth * gpu.dram.efficiency)},
      {Resource::dispatch, gpu.launch.cta},
      {Resource::nvlink, link_cost(gpu.nvlink.bandwidth, gpu.nvlink.efficiency)},
      {Resource::network, link_cost(gpu.network.bandwidth, gpu.network.efficiency)},
      {Resource::pcie, link_cost(gpu.pcie.bandwidth, gpu.pcie.efficiency)},
  };
}

PowerModel power_model(const GpuSpec& gpu) {
  const PowerSpec& power = gpu.power;
  return {
      .limit_watts = power.limit,
      .burst_watts = power.limit + power.burst,
      .settle_seconds = power.settle,
      .idle_watts = power.idle,
      .joules = {{Resource::tensor, power.tensor_energy},
                 {Resource::issue, power.instruction_energy},
                 {Resource::smem, power.smem_energy},
                 {Resource::l2, power.l2_energy},
                 {Resource::dram, power.dram_energy}},
      .reference_hz = power.reference_clock,
      .voltage_slope = power.voltage_slope,
      .min_hz = gpu.clock.min,
  };
}

}  // namespace

Machine build_machine(const GpuSpec& gpu) {
  return {
      .sm_count = gpu.sm.count,
      .gpc_count = ceil_div(gpu.sm.count, gpu.sm.per_gpc),
      .max_ctas_per_sm = gpu.sm.max_ctas,
      .max_cluster = gpu.sm.max_cluster,
      .sm_capacity = {gpu.sm.max_threads, gpu.sm.registers, gpu.smem.size, gpu.tmem.size},
      .boost_hz = gpu.clock.max,
      .tensor_boost = gpu.clock.tensor_share,
      .cost = unit_costs(gpu),
      .wait_cycles = {{Wait::cycle, 1},
                      {Wait::mma, gpu.tensor.latency},
                      {Wait::async_copy, gpu.smem.copy_latency}},
      .wait_seconds = {{Wait::l2, gpu.l2.latency},
                       {Wait::dram, gpu.dram.latency},
                       {Wait::nvlink, gpu.nvlink.latency},
                       {Wait::network, gpu.network.latency},
                       {Wait::pcie, gpu.pcie.latency}},
      .knee = gpu.sm.overlap_loss,
      .kernel_launch_seconds = gpu.launch.kernel,
      .graph_launch_seconds = gpu.launch.graph,
      .power = power_model(gpu),
  };
}

}  // namespace warpline
