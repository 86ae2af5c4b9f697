// A Python pickle, as PyTorch's flight recorder writes by default. It is recognised only to be refused.
#include "formats/traces/trace_input.hpp"

namespace pcclab {
namespace {

/// A pickle of protocol 2 to 5 starts with the opcode PROTO and that number.
FormatMatch match_pickle(const FileStart& start) {
    const std::string& bytes = start.bytes;
    return certain_if(bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5);
}

TraceInput refuse_pickle(FileList files, TraceHints /*hints*/) {
    throw InputError(
        {files[0]}, "this is a Python pickle, which pcclab never loads because one can run any code",
        "dump the flight recorder as JSON, with torch._C._distributed_c10d._dump_nccl_trace_json()");
}

}  // namespace

extern const FileFormat pickle_format{
    .name = "pickle", .match_start = match_pickle, .read_trace = refuse_pickle};

}  // namespace pcclab
