// `warpline model`: what was understood of a model.
#include <fmt/core.h>

#include "studies/commands.hpp"
#include "studies/models/model_study.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

std::string attention_text(const Model& model) {
  const std::string heads = fmt::format("{} of {}", counted(model.heads, "head"), model.head_dim);
  if (model.is_latent()) {
    return fmt::format(
        "MLA: {} ({} rotated) and values of {}, from a latent of {}{}", heads, model.rope_dim,
        model.v_head_dim, model.latent_dim,
        model.q_latent_dim > 0 ? fmt::format(" and a query latent of {}", model.q_latent_dim) : "");
  }
  return fmt::format(
      "{}, {}{}{}{}", heads, counted(model.kv_heads, "KV head"),
      model.v_head_dim != model.head_dim ? fmt::format(", values of {}", model.v_head_dim) : "",
      model.rope ? ", RoPE" : "", model.qk_norm ? ", QK norm" : "");
}

std::string experts_text(const Model& model) {
  std::string text =
      fmt::format("{} of {}, each {} wide", model.topk, model.experts, model.expert_ffn);
  if (model.topk_groups < model.expert_groups)
    text += fmt::format(", from {} of {} groups", model.topk_groups, model.expert_groups);
  return model.shared_ffn > 0 ? text + fmt::format("; shared ones {} wide", model.shared_ffn)
                              : text;
}

std::string layers_text(const Model& model) {
  std::vector<std::string> kinds;
  for (const Count layer : model.distinct_layers()) {
    const LayerKind kind = model.kind_of(layer);
    kinds.push_back(fmt::format("{} like layer {} ({})", model.layers_like(kind), layer,
                                describe(kind, model)));
  }
  return join(kinds, "; ");
}

std::string types_text(const Model& model) {
  if (!model.unmodelled_quantization.empty())
    return model.unmodelled_quantization + ", which is not modelled";
  Names wide;
  for (const Part part : model.unquantized) wide.push_back(name(part));
  return fmt::format(
      "{}{}; {} cache", name(model.dtype),
      wide.empty() ? "" : fmt::format(", but {} in {}", join(wide), name(model.wide_type())),
      name(model.kv_dtype.value_or(model.wide_type())));
}

std::vector<Fact> facts_of(const Model& model) {
  std::vector<Fact> facts;
  const auto line = [&](const char* label, const std::string& text) {
    facts.push_back({label, text});
  };
  line("parameters", fmt::format("{:.4g} billion, of which a token meets {:.4g} billion",
                                 model.parameters() / kGiga, model.active_parameters() / kGiga));
  line("layers", fmt::format("{}: {}", model.layers, layers_text(model)));
  line("hidden", fmt::format("{}; vocabulary {}, {} embeddings", model.hidden, model.vocab,
                             model.tied_embeddings ? "tied" : "untied"));
  line("attention", attention_text(model));
  if (const Mamba& mamba = model.mamba; mamba.heads > 0) {
    line("Mamba-2", fmt::format("{} of {} in {}, state {}, convolution of {}",
                                counted(mamba.heads, "head"), mamba.head_dim,
                                counted(mamba.groups, "group"), mamba.state, mamba.convolution));
  }
  const char* gate = model.gated ? "gated" : "not gated";
  if (model.ffn > 0) line("feed-forward", fmt::format("{} wide, {}", model.ffn, gate));
  if (model.experts > 0) line("experts", fmt::format("{}; {}", experts_text(model), gate));
  line("types", types_text(model));
  line("cache",
       fmt::format("{} bytes a token in 16 bits, over all layers", model.kv_bytes_per_token()));
  return facts;
}

Rows model_row(const Model& model) {
  const auto& fields = Model::schema().fields();
  Columns columns{"model", "parameters", "active_parameters", "kv_bytes_per_token"};
  const auto whole = [](double count) {
    return count < 1e18 ? Cell(static_cast<Count>(count)) : Cell(Number{count});
  };
  Cells cells{model.name, whole(model.parameters()), whole(model.active_parameters()),
              model.kv_bytes_per_token()};
  std::vector<std::string> storage(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Value value = fields[i].get(model);
    columns.push_back(fields[i].name);
    cells.push_back(fields[i].is_unset(value) ? Cell() : cell_of(fields[i], value, storage[i]));
  }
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
