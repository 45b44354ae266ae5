#include "workloads/kernels/user/expression.hpp"

#include <cmath>
#include <limits>

#include <boost/spirit/home/x3.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "models/data_type.hpp"

namespace warpline {
namespace expression_grammar {

namespace x3 = boost::spirit::x3;
using Function = Expression::Function;
using Node = Expression::Node;

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view kByZero = "divides by zero";
constexpr std::string_view kNoType = "asks for the bytes of something that is no data type";

double quotient(double a, double b) { return b == 0 ? kNoValue : a / b; }

template <class Compare>
double compared(double a, double b) {
  return Compare()(a, b) ? 1 : 0;
}

/// `scales` asks for an element's share of the block scales, and not for the element itself.
double type_bytes(double type, bool scales) {
  if (!(type >= 0 && type < real(kCountOf<DataType>)) || type != std::floor(type)) return kNoValue;
  const Format& format = format_of(static_cast<DataType>(static_cast<int>(type)));
  if (!scales) return format.element_bytes;
  return format.scale_block == 0 ? 0 : format.scale_bytes / real(format.scale_block);
}

struct NamedFunction {
  std::string_view name;
  std::size_t arguments;  ///< 0 for any number
  Function function;
};

constexpr auto kFunctions = std::to_array<NamedFunction>({
    {"ceil", 1, {[](double x, double) { return std::ceil(x); }}},
    {"floor", 1, {[](double x, double) { return std::floor(x); }}},
    {"round", 1, {[](double x, double) { return std::round(x); }}},
    {"abs", 1, {[](double x, double) { return std::abs(x); }}},
    {"sqrt", 1, {[](double x, double) { return std::sqrt(x); }, "takes a negative number's root"}},
    {"log2",
     1,
     {[](double x, double) { return x > 0 ? std::log2(x) : kNoValue; },
      "takes the logarithm of 0 or less"}},
    {"bytes", 1, {[](double x, double) { return type_bytes(x, false); }, kNoType}},
    {"scale_bytes", 1, {[](double x, double) { return type_bytes(x, true); }, kNoType}},
    {"ceil_div", 2, {[](double a, double b) { return std::ceil(quotient(a, b)); }, kByZero}},
    {"round_up", 2, {[](double a, double b) { return std::ceil(quotient(a, b)) * b; }, kByZero}},
    {"min", 0, {[](double a, double b) { return std::min(a, b); }}},
    {"max", 0, {[](double a, double b) { return std::max(a, b); }}},
});

/// true, false, and each data type as its index.
std::optional<double> built_in_value(std::string_view name) {
  if (name == "true" || name == "false") return name == "true" ? 1 : 0;
  const Names& types = choices_of(DataType{}).names;
  const auto found = std::ranges::find(types, name);
  return found == types.end() ? std::nullopt : std::optional(real(found - types.begin()));
}

/// Makes nodes as the parser meets their parts. Each takes its operands from a stack.
struct Builder {
  const Expression::Resolver& resolve;
  std::vector<Node> nodes;
  std::vector<std::size_t> stack;
  std::vector<std::size_t> argument_starts;  ///< on the stack, for each call that is open

  void push(Node node, std::size_t operands = 0) {
    for (std::size_t i = operands; i-- > 0; stack.pop_back()) node.operands.at(i) = stack.back();
    if (operands == 1) node.operands[1] = node.operands[0];
    stack.push_back(nodes.size());
    nodes.push_back(node);
  }
  void apply(const Function& function, std::size_t operands) {
    push({.kind = Node::Kind::call, .function = function}, operands);
  }
  void choose() { push({.kind = Node::Kind::choice}, 3); }

  /// `a && b` is `a ? b != 0 : 0`, so that b is worked out only where a holds.
  void join_truths(bool both) {
    push({});
    apply({compared<std::not_equal_to<>>}, 2);
    push({.number = both ? 0.0 : 1.0});
    if (!both) std::swap(stack.back(), stack[stack.size() - 2]);
    choose();
  }

  void add_name(std::string_view name) {
    if (const auto value = built_in_value(name)) return push({.number = *value});
    push({.kind = Node::Kind::name, .slot = resolve(name)});
  }

  void call(std::string_view name) {
    const auto* found = std::ranges::find(kFunctions, name, &NamedFunction::name);
    if (found == kFunctions.end()) {
      Names names;
      for (const NamedFunction& known : kFunctions) names.push_back(known.name);
      throw InputError(unknown("function", name, names));
    }
    const std::size_t given = stack.size() - argument_starts.back();
    argument_starts.pop_back();
    if (found->arguments > 0 && given != found->arguments) {
      throw InputError(fmt::format("{}() takes {}, and has {}", name,
                                   counted(static_cast<Count>(found->arguments), "argument"),
                                   given));
    }
    if (given == 1) apply(found->function, 1);
    for (std::size_t i = 1; i < given; ++i) apply(found->function, 2);
  }
};

/// A semantic action that calls `act` with the builder and what was matched.
template <class Act>
constexpr auto action(Act act) {
  return [act](auto& context) { act(x3::get<Builder>(context).get(), x3::_attr(context)); };
}

std::string_view text_of(const auto& range) { return {range.begin(), range.end()}; }

const x3::symbols<Function>& comparisons() {
  static const x3::symbols<Function> all{
      {"<", {compared<std::less<>>}},      {"<=", {compared<std::less_equal<>>}},
      {">", {compared<std::greater<>>}},   {">=", {compared<std::greater_equal<>>}},
      {"==", {compared<std::equal_to<>>}}, {"!=", {compared<std::not_equal_to<>>}}};
  return all;
}

const x3::symbols<Function>& additions() {
  static const x3::symbols<Function> all{{"+", {[](double a, double b) { return a + b; }}},
                                         {"-", {[](double a, double b) { return a - b; }}}};
  return all;
}

const x3::symbols<Function>& multiplications() {
  static const x3::symbols<Function> all{
      {"*", {[](double a, double b) { return a * b; }}},
      {"/", {quotient, kByZero}},
      {"//", {[](double a, double b) { return std::floor(quotient(a, b)); }, kByZero}},
      {"%", {[](double a, double b) { return a - b * std::floor(quotient(a, b)); }, kByZero}}};
  return all;
}

const x3::symbols<Function>& prefixes() {
  static const x3::symbols<Function> all{
      {"-", {[](double x, double) { return -x; }}},
      {"!", {[](double x, double) { return x == 0 ? 1.0 : 0.0; }}}};
  return all;
}

const x3::symbols<double>& units() {
  static const x3::symbols<double> all{{"k", 1024},       {"b", 1},       {" b", 1},
                                       {"kib", 1024},     {" kib", 1024}, {"mib", 1 << 20},
                                       {" mib", 1 << 20}, {"cycles", 1},  {" cycles", 1}};
  return all;
}

constexpr auto kBinary =
    action([](Builder& out, const Function& function) { out.apply(function, 2); });
constexpr auto kUnary =
    action([](Builder& out, const Function& function) { out.apply(function, 1); });
constexpr auto kChoice = action([](Builder& out, const auto&) { out.choose(); });
constexpr auto kBoth = action([](Builder& out, const auto&) { out.join_truths(true); });
constexpr auto kEither = action([](Builder& out, const auto&) { out.join_truths(false); });
constexpr auto kName = action([](Builder& out, const auto& name) { out.add_name(text_of(name)); });
constexpr auto kOpen =
    action([](Builder& out, const auto&) { out.argument_starts.push_back(out.stack.size()); });
constexpr auto kCall = action([](Builder& out, const auto& call) {
  out.call(trim(text_of(call).substr(0, text_of(call).find('('))));
});
constexpr auto kUnit =
    action([](Builder& out, double factor) { out.nodes.back().number *= factor; });
constexpr auto kPower = action([](Builder& out, const auto&) {
  out.apply({[](double a, double b) { return a == 0 && b < 0 ? kNoValue : std::pow(a, b); },
             "has a power with no value"},
            2);
});
constexpr auto kNumber = action([](Builder& out, const auto& digits) {
  const std::optional<double> number = parse_number(text_of(digits));
  if (!number) throw InputError(fmt::format("'{}' is no finite number", text_of(digits)));
  out.push({.number = *number});
});

// From the loosest operator to the tightest. Once an operator has matched, `>` makes a missing
// operand an error, so no node is ever made for text that is then read again.
constexpr x3::rule<class WholeTag> kWhole{"expression"};
constexpr x3::rule<class SignedTag> kSigned{"operand"};
constexpr x3::rule<class SumTag> kSum{"sum"};

auto name_parser() { return x3::lexeme[x3::char_("a-z_") >> *x3::char_("a-z0-9_.")]; }

// Spirit passes rules by value, and its > means "must be followed by".
// NOLINTBEGIN(performance-unnecessary-value-param,bugprone-chained-comparison)
auto definition(decltype(kWhole) /*rule*/) {
  const auto comparison = kSum >> -(comparisons() > kSum)[kBinary];
  const auto both = x3::rule<class BothTag>() = comparison >> *("&&" > comparison)[kBoth];
  return both >> *("||" > both)[kEither] >> -('?' > kWhole > ':' > kWhole)[kChoice];
}

auto definition(decltype(kSum) /*rule*/) {
  const auto product = x3::rule<class ProductTag>() =
      kSigned >> *(multiplications() > kSigned)[kBinary];
  return product >> *(additions() > product)[kBinary];
}

auto definition(decltype(kSigned) /*rule*/) {
  const auto digits = +x3::char_("0-9.") >> -('e' >> -x3::char_("+-") >> +x3::char_("0-9"));
  const auto number =
      x3::lexeme[x3::raw[digits][kNumber] >> -(units() >> !x3::char_("a-z0-9_."))[kUnit]];
  const auto call = x3::raw[(name_parser() >> x3::lit('(')[kOpen]) > kWhole % ',' > ')'][kCall];
  const auto atom = x3::omit[number | call | x3::raw[name_parser()][kName] | ('(' > kWhole > ')')];
  return (prefixes() > kSigned)[kUnary] | (atom >> -('^' > kSigned)[kPower]);
}

/// Spirit finds a recursive rule's definition through this function.
template <class Tag, class Iterator, class Context>
bool parse_rule(x3::rule<Tag> rule, Iterator& first, const Iterator& last, const Context& context,
                x3::unused_type /*attribute*/) {
  static const auto parser = definition(rule);
  return parser.parse(first, last, context, x3::unused, x3::unused);
}
// NOLINTEND(performance-unnecessary-value-param,bugprone-chained-comparison)

void check_limits(std::string_view text) {
  if (text.size() > kLongestExpression) {
    throw InputError(fmt::format("an expression may have {} characters at most, and this has {}",
                                 kLongestExpression, text.size()));
  }
  std::size_t depth = 0;
  for (const char c : text) {
    if (c == ')' && depth > 0) --depth;
    if (c == '(' && ++depth > kDeepestExpression)
      throw InputError(fmt::format("brackets may be nested {} deep at most", kDeepestExpression));
    if (c > '~' || c < '\t')
      throw InputError(fmt::format("'{}' has a character that no expression takes", text));
  }
}

}  // namespace expression_grammar

Expression::Expression(std::string_view text, const Resolver& resolve) {
  using namespace expression_grammar;
  check_limits(text);
  const std::string lower = lowercase(text);
  const char* at = lower.data();
  const char* const end = at + lower.size();
  Builder builder{resolve};
  bool is_whole = false;
  try {
    is_whole =
        x3::phrase_parse(at, end, x3::with<Builder>(std::ref(builder))[kWhole], x3::ascii::space) &&
        at == end;
  } catch (const x3::expectation_failure<const char*>& failure) {
    at = failure.where();
  }
  if (!is_whole) {
    const std::string_view rest = trim(text.substr(as_size(at - lower.data())));
    throw InputError(fmt::format(
        "cannot read '{}': {}", text,
        rest.empty() ? "it ends too soon" : fmt::format("it goes wrong at '{}'", rest)));
  }
  number_ = builder.nodes.back().number;
  if (builder.nodes.size() > 1 || builder.nodes.back().kind != Node::Kind::number)
    nodes_ = std::move(builder.nodes);
}

bool Expression::is_built_in(std::string_view name) {
  return expression_grammar::built_in_value(name).has_value();
}

std::vector<std::size_t> Expression::slots() const {
  std::vector<std::size_t> all;
  for (const Node& node : nodes_) {
    if (node.kind == Node::Kind::name && !contains(all, node.slot)) all.push_back(node.slot);
  }
  return all;
}

// NOLINTNEXTLINE(misc-no-recursion): the limit on length bounds the depth
double Expression::value_of(std::size_t place, std::span<const double> values,
                            std::string_view& fault) const {
  const Node& node = nodes_[place];
  if (node.kind == Node::Kind::number) return node.number;
  if (node.kind == Node::Kind::name) {
    if (std::isnan(values[node.slot]) && fault.empty()) fault = "reads a value that this GPU lacks";
    return values[node.slot];
  }
  const auto [first, second, third] = node.operands;
  const double a = value_of(first, values, fault);
  if (node.kind == Node::Kind::choice) return value_of(a != 0 ? second : third, values, fault);
  const double result =
      node.function.apply(a, second == first ? a : value_of(second, values, fault));
  // The first fault is kept, since min() or a comparison could hide its NaN.
  if (!std::isfinite(result) && fault.empty())
    fault = std::isnan(result) && !node.function.fault.empty() ? node.function.fault : "overflows";
  return result;
}

}  // namespace warpline
