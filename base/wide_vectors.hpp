// Uses AVX2 where the CPU has it, in a binary that also runs on CPUs without it.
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

/// Runs `work`, which is compiled with and without AVX2, together with all that it calls. Neither
/// copy uses FMA, so both give the same results. GCC 12's target_clones would not let `work` throw.
template <class Work>
auto with_wide_vectors(Work work) {
#if defined(__x86_64__) && defined(__OPTIMIZE__)
  if (__builtin_cpu_supports("avx2")) return detail::run_with_avx2(work);
#endif
  return detail::run_anywhere(work);
}

}  // namespace warpline
