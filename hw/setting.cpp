#include "hw/setting.hpp"

#include <cmath>
#include <utility>

namespace warpline {

Value parse_setting(const FieldInfo& field, std::string_view text, const Value& current) {
  const std::optional<double> factor = parse_factor(text);
  if (!factor || !field.is_numeric()) return field.parse(text);
  const double scaled = as_number(current) * *factor;
  return field.from_number(field.kind == Kind::count ? std::round(scaled) : scaled, text);
}

void record(Provenances& provenances, const std::string& key, Provenance provenance) {
  Provenance& held = provenances[key];
  if (provenance.fit.empty()) provenance.fit = held.fit;
  held = std::move(provenance);
}

}  // namespace warpline
