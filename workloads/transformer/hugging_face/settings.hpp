// The keys of a text model's config, falling back on its family's defaults.
#pragma once

#include <set>

#include "workloads/transformer/hugging_face/family.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline::hugging_face {

/// Each look-up takes the spellings of one key. A key that the file leaves out has its family's
/// default, and a key that is null has no value. Look-ups are logged, so that unread_keys.cpp can
/// check the keys that were never read.
class Settings {
 public:
  using Keys = Config::Keys;

  /// A key that has a value, and the object that holds it.
  struct Found {
    Config in;
    std::string key;
    bool is_default = false;
  };

  Settings(const Config& text, Family family);

  /// The same for one of `layers` layers, whose `own` keys come first. A list where a count is
  /// expected then has an item for each layer.
  [[nodiscard]] Settings of_layer(Count layer, const std::vector<Config>& own) const;
  void set_layer_counts(Count layers, Count draft_layers);

  [[nodiscard]] const Family& family() const { return family_; }
  /// The config itself, and those objects in it whose keys count as its own.
  [[nodiscard]] const std::vector<Config>& objects() const { return objects_; }
  [[nodiscard]] Count layers() const { return layers_; }

  [[nodiscard]] std::optional<Found> find(Keys keys) const;
  [[nodiscard]] bool has(Keys keys) const { return find(keys).has_value(); }
  /// Whether the file has the key at all, even as null.
  [[nodiscard]] bool mentions(Keys keys) const;
  /// Whether the file itself gives the key a value.
  [[nodiscard]] bool states(Keys keys) const;
  /// A number is taken as Python's `if` takes it.
  [[nodiscard]] std::optional<bool> flag(Keys keys) const;
  /// Whether it has a value that Config::is_set().
  [[nodiscard]] bool is_on(Keys keys) const;
  /// Throws InputError if it is below `least`.
  [[nodiscard]] std::optional<Count> count(Keys keys, Count least = 0) const;
  [[nodiscard]] std::optional<double> number(Keys keys) const;
  [[nodiscard]] std::string word(Keys keys) const;
  [[nodiscard]] std::optional<Config> child(Keys keys) const;

  /// Lists with an item for each layer, and perhaps for the draft layers; empty if absent.
  [[nodiscard]] Counts count_list(Keys keys) const;
  [[nodiscard]] std::vector<std::string> text_list(Keys keys) const;
  /// Throws InputError unless `size` is the count of layers, with or without draft layers.
  void check_length(std::size_t size, std::string_view key) const;
  /// Reads layer numbers that count from `first`, from a list or comma-separated text. The result
  /// counts from 0.
  [[nodiscard]] Counts layer_numbers(const Found& list, Count first = 0) const;

  /// Sets the size that our schema calls `name`, within its bounds, if the config has it.
  template <class Owner>
  bool take(Owner& owner, std::string_view name, Keys keys) const {
    return take(owner, name, find(keys));
  }
  template <class Owner>
  bool take(Owner& owner, std::string_view name, const std::optional<Found>& found) const {
    if (found) set(owner, name, count_in(*found), *found);
    return found.has_value();
  }
  /// As take(), where 0 means the same as no key.
  template <class Owner>
  bool take_unless_zero(Owner& owner, std::string_view name, Keys keys) const {
    return is_on(keys) && take(owner, name, keys);
  }
  /// As take(), but throws InputError if the config lacks it.
  template <class Owner>
  void need(Owner& owner, std::string_view name, Keys keys) const {
    if (!take(owner, name, keys)) refuse_missing(*keys.begin());
  }
  /// Sets a size that was worked out from the key `from`.
  template <class Owner>
  void set(Owner& owner, std::string_view name, Count value, const Found& from) const {
    const Field<Owner>& field = Owner::schema().at(name);
    field.set(owner, checked(field, value, from));
  }
  /// `object` is the key of the object that should hold it, if that is not the config itself.
  [[noreturn]] static void refuse_missing(std::string_view key, std::string_view object = "");

  /// Marks keys as read, where they mean nothing for this model.
  void pass_over(Keys keys) const;
  [[nodiscard]] bool was_read(std::string_view key) const;
  [[nodiscard]] bool was_read_for_a_layer(std::string_view key) const;
  /// Where each of our keys was first taken from.
  [[nodiscard]] const std::map<std::string, Found, std::less<>>& sources() const {
    return log_->sources;
  }

 private:
  struct Log {
    std::set<std::string, std::less<>> read;
    std::set<std::string, std::less<>> read_for_a_layer;
    std::map<std::string, Found, std::less<>> sources;
  };

  [[nodiscard]] Count count_in(const Found& found) const;
  [[nodiscard]] Value checked(const FieldInfo& field, Count value, const Found& from) const;

  std::vector<Config> objects_;
  Family family_;
  Count layers_ = 0;
  Count draft_layers_ = 0;
  std::optional<Count> layer_;
  std::shared_ptr<Log> log_ = std::make_shared<Log>();
};

/// The key of one object, without any default.
std::optional<Settings::Found> find_in(const std::optional<Config>& object, Config::Keys keys);

}  // namespace warpline::hugging_face
