// Uses AVX2 where the processor has it, in a program that is built for any.
#pragma once

namespace warpline {
namespace detail {

template <class Work>
[[gnu::flatten, gnu::noinline]] auto run_anywhere(Work work) {
  return work();
}

#if defined(__x86_64__) && defined(__OPTIMIZE__)
template <class Work>
[[gnu::flatten, gnu::target("avx2")]] auto run_with_avx2(Work work) {
  return work();
}
#endif

}  // namespace detail

/// Runs `work`, which is compiled twice with all that it calls. Neither copy fuses a multiply with
/// an add, so their results are the same. GCC 12's target_clones would not let `work` throw.
template <class Work>
auto with_wide_vectors(Work work) {
#if defined(__x86_64__) && defined(__OPTIMIZE__)
  if (__builtin_cpu_supports("avx2")) return detail::run_with_avx2(work);
#endif
  return detail::run_anywhere(work);
}

}  // namespace warpline
