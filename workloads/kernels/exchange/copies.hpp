// How many messages an exchange takes if a token goes to each GPU only once, however many of its
// experts are there. It also crosses the network once for each domain: it lands on the GPU that has
// the sender's place in that domain, which passes it on.
#pragma once

#include "models/interconnect.hpp"
#include "workloads/kernels/exchange/problem.hpp"

namespace warpline {

/// The chance that a token with random picks has one on a given run of `gpus` GPUs.
double chance_to_reach(const Exchange& problem, Count gpus);

/// The mean load, when tokens pick their experts at random.
LinkLoad even_copies(const Exchange& problem, const Topology& topology);

/// The load on the busiest GPU: from `traffic` if that is given, or else expected of random picks.
LinkLoad busiest_copies(const Exchange& problem, const Topology& topology);

}  // namespace warpline
