#include "workloads/kernels/user/constants.hpp"

#include "workloads/kernels/user/description.hpp"
#include "workloads/kernels/user/sizes.hpp"

namespace warpline {

const Schema<KernelConstants>& KernelConstants::schema() {
  static const Schema<KernelConstants> none;
  return none;
}

KernelConstants KernelConstants::load(std::string_view path, GpuFile& gpu) {
  KernelConstants loaded{std::string(path), description_at(std::string(path))};
  const std::string prefix = family().prefix(path);
  auto keys = std::make_shared<Schema<KernelConstants>>();
  for (const KernelConstant& constant : loaded.description->constants) {
    const std::size_t place = loaded.values.size();
    keys->add({{constant.name, "a constant of the kernel's file", Kind::quantity, {constant.unit}},
               [place](KernelConstants& all, const Value& value) {
                 all.values[place] = as_number(value);
               },
               [place](const KernelConstants& all) { return Value(all.values[place]); }});
    loaded.values.push_back(constant.on(gpu.spec));
    if (const auto& given = constant.given_on(gpu.spec))
      record(gpu.provenances, prefix + constant.name, given->first.provenance);
  }
  for (const Entry& entry : gpu.recipe_entries) {
    if (!entry.key.starts_with(prefix)) continue;
    apply_entry(*keys, loaded, std::string_view(entry.key).substr(prefix.size()), entry);
    record(gpu.provenances, entry.key, entry.provenance);
  }
  loaded.keys = std::move(keys);
  return loaded;
}

void prepare_constants(const UserKernel& kernel, Platform& platform) {
  platform.prepare_recipe<KernelConstants>(constants_path(kernel));
}

std::string constants_path(const UserKernel& kernel) {
  return kernel.file.empty() || kernel.description->constants.empty() ? ""
                                                                      : kernel.description->path;
}

}  // namespace warpline
