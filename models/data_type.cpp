#include "models/data_type.hpp"

namespace warpline {

const Choices& choices_of(DataType /*tag*/) {
  static const Choices choices{{"fp32", "tf32", "bf16", "fp16", "fp8", "fp8_block", "mxfp8",
                                "nvfp4", "mxfp4", "int8", "int4"},
                               {{"float32", "fp32"},
                                {"f32", "fp32"},
                                {"bfloat16", "bf16"},
                                {"float16", "fp16"},
                                {"f16", "fp16"},
                                {"half", "fp16"},
                                {"float8", "fp8"},
                                {"e4m3", "fp8"},
                                {"fp8_e4m3", "fp8"},
                                {"float8_e4m3fn", "fp8"},
                                {"torch.int8", "int8"},
                                {"torch.float32", "fp32"},
                                {"torch.bfloat16", "bf16"},
                                {"torch.float16", "fp16"},
                                {"torch.float8_e4m3fn", "fp8"}}};
  return choices;
}

}  // namespace warpline
