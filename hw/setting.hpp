// Gives a constant a new value, from a file's entry or from `--set`.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/schema.hpp"
#include "hw/document.hpp"

namespace warpline {

using Provenances = std::map<std::string, Provenance, std::less<>>;

/// What `text` means for a field that now holds `current`: a value, or a factor such as "2x".
Value parse_setting(const FieldInfo& field, std::string_view text, const Value& current);

/// Records a key's provenance. The old fit range is kept unless the new provenance has one.
void record(Provenances& provenances, const std::string& key, Provenance provenance);

/// Sets the field `key` from an entry. Throws an InputError that gives the entry's place.
template <class Owner>
void apply_entry(const Schema<Owner>& schema, Owner& owner, std::string_view key,
                 const Entry& entry) {
  at_place(entry.place, [&] {
    const Field<Owner>& field = schema.at(key);
    field.set(owner, parse_setting(field, entry.joined(kListSeparator), field.get(owner)));
  });
}

/// The first field that has no default and was not given, or nothing.
template <class Owner>
const FieldInfo* first_missing(const Schema<Owner>& schema, const Owner& owner) {
  for (const auto& field : schema.fields()) {
    if (field.is_numeric() && as_number(field.get(owner)) < field.rule.min) return &field;
  }
  return nullptr;
}

/// Throws InputError if a field is missing.
template <class Owner>
void check_complete(const Schema<Owner>& schema, const Owner& owner) {
  const FieldInfo* field = first_missing(schema, owner);
  if (field == nullptr) return;
  throw InputError(field->name +
                       " is missing: give it, or start from a file that has it with "
                       "inherits = \"NAME\"",
                   field->name);
}

}  // namespace warpline
