// Counts an exchange's messages when a token is sent to each GPU only once, however many of its
// experts are there. A token also crosses the network only once for each domain. It lands on the
// GPU with the sender's local rank, which forwards it within the domain.
#pragma once

#include "models/interconnect.hpp"
#include "workloads/kernels/exchange/problem.hpp"

namespace warpline {

/// The chance that a randomly routed token picks an expert on a given set of `gpus` consecutive
/// GPUs.
double chance_to_reach(const Exchange& problem, Count gpus);

/// The mean load, when tokens pick their experts at random.
LinkLoad even_copies(const Exchange& problem, const Topology& topology);

/// The load on the busiest GPU: from `traffic` if that is given, or else expected of random picks.
LinkLoad busiest_copies(const Exchange& problem, const Topology& topology);

}  // namespace warpline
