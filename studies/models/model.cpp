// `warpline model`: what was understood of a model.
#include <fmt/core.h>

#include "studies/commands.hpp"
#include "studies/models/model_study.hpp"
#include "workloads/transformer/census.hpp"
#include "workloads/transformer/layers/kinds.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

/// Adds a line for each distinct size of each kind of mixer and feed-forward part. If one kind has
/// many sizes, as after an architecture search, the first few are listed and the rest are counted.
void add_sublayers(std::vector<Fact>& facts, const Model& model) {
  constexpr Count kMostSizes = 4;
  std::vector<std::pair<std::string_view, std::vector<std::string>>> kinds;
  for (const Count layer : model.distinct_layers()) {
    const LayerSpec spec = model.spec_of(model.kind_of(layer));
    for (const SublayerInfo* sublayer : {&info(spec.mixer), &info(spec.feed_forward)}) {
      if (sublayer->describe == nullptr) continue;
      auto kind = std::ranges::find(kinds, sublayer->label, [](auto& one) { return one.first; });
      if (kind == kinds.end()) kind = kinds.insert(kind, {sublayer->label, {}});
      const std::string text = sublayer->describe(spec, model);
      if (!contains(kind->second, text)) kind->second.push_back(text);
    }
  }
  for (auto& [label, sizes] : kinds) {
    if (const Count rest = std::ssize(sizes) - kMostSizes; rest > 1) {
      sizes.resize(kMostSizes);
      sizes.push_back(fmt::format("and {} other sizes", rest));
    }
    for (const std::string& text : sizes) facts.push_back({std::string(label), text});
  }
}

/// Layers that differ only in their sizes are counted together.
std::string layers_text(const Model& model) {
  struct Like {
    std::string words;
    Count first = 0;
    Count layers = 0;
  };
  std::vector<Like> kinds;
  for (const Count layer : model.distinct_layers()) {
    const LayerKind kind = model.kind_of(layer);
    const std::string words = describe(kind, model);
    auto like = std::ranges::find(kinds, words, &Like::words);
    if (like == kinds.end()) like = kinds.insert(like, {words, layer});
    like->layers += model.layers_like(kind);
  }
  std::vector<std::string> texts;
  texts.reserve(kinds.size());
  for (const auto& [words, first, layers] : kinds)
    texts.push_back(fmt::format("{} like layer {} ({})", layers, first, words));
  return join(texts, "; ");
}

std::string type_text(const MatrixType& type) {
  if (!type.weight_dtype) return std::string(name(type.inputs()));
  return fmt::format("{} with {} inputs", name(*type.weight_dtype), name(type.inputs()));
}

std::string types_text(const Model& model) {
  if (!model.unmodelled_quantization.empty())
    return model.unmodelled_quantization + ", which is not modelled";
  Names wide;
  for (const Part part : model.unquantized) wide.push_back(name(part));
  std::string text(name(model.dtype));
  if (!wide.empty()) text += fmt::format(", but {} in {}", join(wide), name(model.wide_type()));

  std::map<std::string, Names> own_types;  // the matrices, by type
  const auto note = [&](std::string_view matrix, const MatrixType& type) {
    if (type.is_given() && !contains(own_types[type_text(type)], matrix))
      own_types[type_text(type)].push_back(matrix);
  };
  for (const Count layer : model.distinct_layers()) {
    const LayerSpec spec = model.spec_of(model.kind_of(layer));
    for (const Matrix matrix : kEvery<Matrix>) note(name(matrix), spec.type_of(matrix));
  }
  note("head", model.head_type);
  for (const auto& [type, matrices] : own_types)
    text += fmt::format("; {} in {}", join(matrices), type);
  return text + fmt::format("; {} cache", name(model.kv_dtype.value_or(model.wide_type())));
}

std::string cache_text(const Census& census) {
  std::string text =
      fmt::format("{:.0f} bytes a token in 16 bits, over all layers", census.kv_bytes_per_token);
  if (census.growing_bytes_per_token < census.kv_bytes_per_token)
    text += fmt::format(", and {:.0f} once the windows are full", census.growing_bytes_per_token);
  if (census.fixed_state_bytes > 0) {
    text += fmt::format("; a long sequence also keeps {:.4g} MB of windows and states",
                        census.fixed_state_bytes / kMega);
  }
  return text;
}

std::vector<Fact> facts_of(const Model& model) {
  const Census census = census_of(model);
  std::vector<Fact> facts;
  const auto line = [&](const char* label, const std::string& text) {
    facts.push_back({label, text});
  };
  line("parameters",
       fmt::format("{:.4g} billion, of which {:.4g} billion are active for each token",
                   census.parameters / kGiga, census.active_parameters / kGiga));
  line("layers", fmt::format("{}: {}", model.layers, layers_text(model)));
  if (model.draft_layers > 0) {
    line("drafts", fmt::format("{} for multi-token prediction ({}), which no count here includes",
                               counted(model.draft_layers, "layer"),
                               describe(model.kind_of(model.layers), model)));
  }
  line("hidden",
       fmt::format(
           "{}{}; vocabulary {}, {} embeddings", model.hidden,
           model.residual_streams > 1 ? fmt::format(", in {} streams", model.residual_streams) : "",
           model.vocab, model.tied_embeddings ? "tied" : "untied"));
  add_sublayers(facts, model);
  line("types", types_text(model));
  if (model.unmodelled_quantization.empty())
    line("weights", fmt::format("{:.4g} GB, as stored", census.weight_bytes / kGiga));
  line("cache", model.encoder ? "none, since it is an encoder" : cache_text(census));
  return facts;
}

Rows model_row(const Model& model) {
  const auto& fields = Model::schema().fields();
  Columns columns{"model", "parameters", "active_parameters", "kv_bytes_per_token"};
  const auto whole = [](double count) {
    return count < 1e18 ? Cell(rounded(count)) : Cell(Number{count});
  };
  const Census census = census_of(model);
  Cells cells{model.name, whole(census.parameters), whole(census.active_parameters),
              whole(census.kv_bytes_per_token)};
  std::vector<std::string> storage(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Value value = fields[i].get(model);
    columns.push_back(fields[i].name);
    cells.push_back(fields[i].is_unset(value) ? Cell() : cell_of(fields[i], value, storage[i]));
  }
  append(columns, {"growing_bytes_per_token", "fixed_state_bytes", "weight_bytes"});
  cells.insert(cells.end(),
               {whole(census.growing_bytes_per_token), whole(census.fixed_state_bytes),
                model.unmodelled_quantization.empty() ? whole(census.weight_bytes) : Cell()});
  Rows rows(columns);
  rows.add(cells);
  return rows;
}

Answer run_model(const Arguments& arguments, const Context& context) {
  const Model model = load_model(arguments.all("model").front());
  context.warn_of(warnings_of(model));
  if (!model.unmodelled_quantization.empty()) {
    context.warn(
        fmt::format("{}: the quantisation '{}' is not modelled, so other commands need --dtype",
                    model.name, model.unmodelled_quantization));
  }
  return {model_row(model),
          [model](const Rows&, Explanation& out) {
            out.title = out.heading = model.name;
            out.add(facts_of(model));
          },
          [](const Rows& rows) { return Details{rows}; }};
}

}  // namespace

Command model_command() {
  Command command{
      "model",
      "Show what is understood of a model",
      {"model deepseek-v3", "model path/to/config.json --format csv"},
      {{"model",
        join(model_shelf().names()) + ", a TOML file, or a Hugging Face config.json or its folder",
        "MODEL", Arity::positional}}};
  command.run = run_model;
  return command;
}

}  // namespace warpline
