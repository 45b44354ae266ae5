// A struct lists its fields once, in a Schema. Flags, TOML keys, CSV columns, sweep axes, help and
// the reference page all come from that list.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/field.hpp"

namespace warpline {

template <class Owner>
struct Field : FieldInfo {
  std::function<void(Owner&, const Value&)> set;
  std::function<Value(const Owner&)> get;
};

namespace detail {

/// How a member of type T is held in a Value.
template <class T>
struct Codec {
  static constexpr Kind kKind = std::is_same_v<T, bool>     ? Kind::flag
                                : std::is_same_v<T, Count>  ? Kind::count
                                : std::is_same_v<T, double> ? Kind::quantity
                                : std::is_same_v<T, Counts> ? Kind::counts
                                                            : Kind::text;
  static const Choices* choices() { return nullptr; }
  static Value wrap(const T& member) { return member; }
  static const T& unwrap(const Value& value) { return std::get<T>(value); }
};

template <class T>
concept Enum = std::is_enum_v<T>;

template <Enum T>
struct Codec<T> {
  static constexpr Kind kKind = Kind::choice;
  static const Choices* choices() { return &choices_of(T{}); }
  static Value wrap(T member) { return static_cast<Count>(member); }
  static T unwrap(const Value& value) { return static_cast<T>(std::get<Count>(value)); }
};

template <class T>
struct Codec<std::optional<T>> : Codec<T> {
  static Value wrap(std::optional<T> member) { return member ? Codec<T>::wrap(*member) : Unset{}; }
  static std::optional<T> unwrap(const Value& value) {
    if (std::holds_alternative<Unset>(value)) return std::nullopt;
    return Codec<T>::unwrap(value);
  }
};

template <Enum T>
struct Codec<std::vector<T>> {
  static constexpr Kind kKind = Kind::choices;
  static const Choices* choices() { return &choices_of(T{}); }
  static Value wrap(const std::vector<T>& member) {
    Counts indices;
    for (const T item : member) indices.push_back(static_cast<Count>(item));
    return indices;
  }
  static std::vector<T> unwrap(const Value& value) {
    std::vector<T> items;
    for (const Count index : std::get<Counts>(value)) items.push_back(static_cast<T>(index));
    return items;
  }
};

}  // namespace detail

/// The name of an enum's value.
template <detail::Enum T>
auto name(T choice) -> decltype(choices_of(choice), std::string_view{}) {
  return choices_of(choice).names[static_cast<std::size_t>(choice)];
}

template <class Owner>
class Schema {
 public:
  template <class T>
  [[gnu::cold, gnu::noinline]] Schema& add(std::string name, T Owner::*member,
                                           std::string_view help, Rule rule = {}) {
    using Codec = detail::Codec<T>;
    using Member = T Owner::*;
    return add_member(
        {std::move(name), help, Codec::kKind, rule, Codec::choices()},
        reinterpret_cast<AnyMember>(member),
        [](Owner& o, AnyMember m, const Value& v) {
          o.*reinterpret_cast<Member>(m) = Codec::unwrap(v);
        },
        [](const Owner& o, AnyMember m) { return Codec::wrap(o.*reinterpret_cast<Member>(m)); });
  }

  Schema& add(Field<Owner> field) {
    fields_.push_back(std::move(field));
    return *this;
  }

  /// Adds the fields of a nested struct, with `prefix` before each name. `part` is a member
  /// pointer, or a callable that returns that struct from a const or mutable Owner.
  template <class Part, class Access>
  [[gnu::cold, gnu::noinline]] Schema& nest(std::string_view prefix, Access part,
                                            const Schema<Part>& schema) {
    for (const Field<Part>& inner : schema.fields()) {
      Field<Owner> field{
          inner,
          [part, set = inner.set](Owner& o, const Value& v) { set(std::invoke(part, o), v); },
          [part, get = inner.get](const Owner& o) { return get(std::invoke(part, o)); }};
      field.name.insert(0, prefix);
      fields_.push_back(std::move(field));
    }
    return *this;
  }

  [[nodiscard]] const std::vector<Field<Owner>>& fields() const { return fields_; }

  [[nodiscard]] Names names() const {
    Names all;
    for (const auto& field : fields_) all.emplace_back(field.name);
    return all;
  }

  [[nodiscard]] const Field<Owner>* find(std::string_view name) const {
    for (const auto& field : fields_) {
      if (field.name == name) return &field;
    }
    return nullptr;
  }

  /// If there is no such field, throws an InputError that suggests the nearest name.
  [[nodiscard]] const Field<Owner>& at(std::string_view name) const {
    if (const auto* field = find(name)) return *field;
    throw InputError(unknown("key", name, names()));
  }

  void assign(Owner& owner, std::string_view name, std::string_view text) const {
    const Field<Owner>& field = at(name);
    field.set(owner, field.parse(text));
  }

 private:
  using AnyMember = char Owner::*;

  /// Members of every type share these closures, since each std::function is slow to compile.
  [[gnu::noinline]] Schema& add_member(FieldInfo&& info, AnyMember member,
                                       void (*set)(Owner&, AnyMember, const Value&),
                                       Value (*get)(const Owner&, AnyMember)) {
    return add({std::move(info), [=](Owner& o, const Value& v) { set(o, member, v); },
                [=](const Owner& o) { return get(o, member); }});
  }

  std::vector<Field<Owner>> fields_;
};

}  // namespace warpline
