// AICB's CSV workload: one rank's operations in order, or one section for each pipeline stage.
#include <fmt/core.h>

#include <algorithm>

#include "formats/text/line_reader.hpp"
#include "formats/traces/nccl_names.hpp"
#include "formats/traces/trace_input.hpp"
#include "support/named.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

using EventKind = TraceEvent::Kind;

/// AICB's kinds of group. Each is the slot of that number in every script.
enum AicbSlot : std::uint8_t { tp, dp, pp, ep, ep_dp, ep_tp, all, embedding, slots };

struct AicbGroup {
    AicbSlot value;
    std::string_view name;
    Parallelism parallelism;
};

constexpr std::array<AicbGroup, slots> aicb_groups{{{tp, "tp_group", Parallelism::tp},
                                                    {dp, "dp_group", Parallelism::dp},
                                                    {pp, "pp_group", Parallelism::pp},
                                                    {ep, "ep_group", Parallelism::ep},
                                                    {ep_dp, "ep_dp_group", Parallelism::dp_ep},
                                                    {ep_tp, "ep_tp_group", Parallelism::ep},
                                                    {all, "all", Parallelism::dp},
                                                    {embedding, "embedding_group", Parallelism::dp}}};

enum AicbColumn : std::uint8_t {
    type_column,
    group_column,
    size_column,
    members_column,
    root_column,
    direction_column
};

struct AicbHeading {
    AicbColumn value;
    std::string_view name;
    bool required = false;
};

constexpr std::array<AicbHeading, 6> aicb_headings{{{type_column, "comm_type", true},
                                                    {group_column, "comm_group", true},
                                                    {size_column, "msg_size", true},
                                                    {members_column, "comm_group_size"},
                                                    {root_column, "src"},
                                                    {direction_column, "additional"}}};

/// Returns "all_reduce" for "CommType.all_reduce", and text without a dot as it is.
std::string_view after_dot(std::string_view text) {
    return text.substr(text.find('.') + 1);
}

class AicbReader {
public:
    AicbReader(const fs::path& path, TraceHints hints)
        : path_(path), lines_(path, largest_stream), hints_(hints) {}

    TraceInput read() {
        while (lines_.next_line()) {
            const std::string_view text = trim(lines_.line());
            if (text.find_first_not_of(",;\t \x1a") == std::string_view::npos || text.starts_with('#'))
                continue;
            if (text.starts_with('[') || text.starts_with("\"[")) {
                read_ranks(text);
            } else if (!read_header(text)) {
                read_row();
            }
        }
        end_section();
        input_.remark(initial_operations_, "operation", "of the initialisation will not run");
        input_.remark(computations_, "computation row", "with shapes and no times will take no time");
        if (!ended_)
            input_.trace.remarks.emplace_back(
                "it stops before an epoch_end, so its last iteration may be cut short");
        if (scripts().empty() || scripts()[0].events.empty())
            lines_.fail("there is no operation to run", "give the whole file");
        if (infer_group_sizes()) place_ranks();
        return std::move(input_);
    }

private:
    std::vector<TraceScript>& scripts() { return input_.trace.scripts; }

    /// Reads "[rank0 ~ rank127]", or a stage's list of ranks. Both end in the highest rank.
    void read_ranks(std::string_view text) {
        const std::size_t end = text.find_last_of("0123456789") + 1;
        const std::size_t start = text.find_last_not_of("0123456789", end - 1) + 1;
        const double last = end == 0 ? -1 : parse_number(text.substr(start, end - start)).value_or(-1);
        if (last < 0 || last >= fabric::max_hosts)
            lines_.fail("this is not a list of ranks", "write [rank0 ~ rank127], or remove the line");
        input_.world_size = std::max(input_.world_size, static_cast<std::uint32_t>(last) + 1);
    }

    /// Returns false if the line is not a header. Each header starts the section of one stage.
    bool read_header(std::string_view text) {
        if (width_ != 0 &&
            !equal_ignoring_case(text.substr(text.starts_with('"') ? 1 : 0, first_column_.size()),
                                 first_column_))
            return false;
        end_section();
        const std::size_t first_separator = text.find_first_of(",;\t");
        separator_ = first_separator == std::string_view::npos ? ',' : text[first_separator];
        lines_.split_cells(separator_);
        first_column_ = lines_.fields()[0];
        width_ = lines_.fields().size();
        for (const AicbHeading& heading : aicb_headings) {
            const auto found = std::ranges::find_if(lines_.fields(), [&](std::string_view own) {
                return equal_ignoring_case(own, heading.name);
            });
            if (found == lines_.fields().end() && heading.required) {
                lines_.fail(fmt::format("there is no column {}", heading.name),
                            "start with AICB's header: comm_type,comm_group,comm_group_size,msg_size,...");
            }
            columns_[heading.value] = static_cast<std::size_t>(found - lines_.fields().begin());
        }
        if (scripts().size() == fabric::max_hosts)
            lines_.fail("there are too many stages", "check that it is the right file");
        scripts().push_back({path_});
        epochs_ = 0;
        return true;
    }

    /// Returns an empty cell for a missing column, and for Python's None.
    std::string_view cell(AicbColumn column) const {
        const std::string_view text = columns_[column] < width_ ? lines_.fields()[columns_[column]] : "";
        return equal_ignoring_case(text, "None") ? "" : text;
    }

    void read_row() {
        lines_.split_cells(separator_);
        const std::string_view type =
            after_dot(lines_.fields().size() > columns_[type_column] ? cell(type_column) : "");
        ended_ = equal_ignoring_case(type, "epoch_end");
        if (equal_ignoring_case(type, "computation")) {
            ++computations_;
            run_held_receive();
            return;
        }
        if (lines_.fields().size() < width_) {
            lines_.fail(
                fmt::format("this row has {} of the header's {} cells", lines_.fields().size(), width_),
                "give the whole file");
        }
        if (lines_.fields().size() > width_ && !lines_.fields().back().empty()) {
            lines_.fail(
                fmt::format("this row has {} cells, and the header {}", lines_.fields().size(), width_),
                "write numbers without separators, and put text that has one in quotes");
        }
        if (ended_) {
            run_held_receive();
            // The first epoch_end closes the initialisation.
            if (epochs_++ == 0) initialisation_ = std::exchange(scripts().back(), {path_});
            return;
        }
        if (type != last_type_) {
            last_type_ = type;
            last_operation_ = operation_named(type);
        }
        if (!last_operation_)
            lines_.fail(in_quotes(type) + " is not an operation of AICB's",
                        "write, for example, CommType.all_reduce");
        const auto size = lines_.integer(columns_[size_column], "msg_size", 0, largest_transfer.count());
        TraceEvent event{.kind = EventKind::collective,
                         .operation = *last_operation_,
                         .slot = read_group(),
                         .line = lines_.line_number(),
                         .size = Bytes{size}};
        if (event.operation == Operation::send) {
            add_transfer(std::move(event));
            return;
        }
        if (equal_ignoring_case(type, "barrier")) event.size = 1_B;
        if (!cell(members_column).empty()) note_size(static_cast<AicbSlot>(event.slot));
        if (has_root(event.operation) && !cell(root_column).empty()) {
            event.peer = static_cast<std::uint32_t>(
                lines_.integer(columns_[root_column], "src", 0, fabric::max_hosts));
        }
        run_held_receive();
        scripts().back().run(std::move(event));
    }

    std::uint32_t read_group() {
        const std::string_view name = after_dot(cell(group_column));
        const auto* found = std::ranges::find_if(
            aicb_groups, [&](const AicbGroup& group) { return equal_ignoring_case(group.name, name); });
        if (found == aicb_groups.end())
            lines_.fail(in_quotes(name) + " is not a group of AICB's", suggest(name, names_in(aicb_groups)));
        const AicbSlot slot = found->value;
        if (first_use_[slot] == 0) first_use_[slot] = lines_.line_number();
        return slot;
    }

    void note_size(AicbSlot slot) {
        const auto size = static_cast<std::uint32_t>(
            lines_.integer(columns_[members_column], "comm_group_size", 1, fabric::max_hosts));
        if (sizes_[slot] != 0 && sizes_[slot] != size) {
            lines_.fail(fmt::format("{} has {} ranks here and {} above", name_in(aicb_groups, slot), size,
                                    sizes_[slot]),
                        "give it one size");
        }
        sizes_[slot] = size;
    }

    /// A receive that is listed just before a send to the same stage was posted together with it.
    void add_transfer(TraceEvent event) {
        const std::string direction = upper_case(cell(direction_column));
        const bool sends = direction.starts_with("SEND_");
        const auto stage = static_cast<std::uint32_t>(scripts().size() - 1);
        if ((!sends && !direction.starts_with("RECV_")) ||
            (direction.substr(5) != "NEXT" && (direction.substr(5) != "PREV" || stage == 0))) {
            lines_.fail(fmt::format("stage {} has a transfer in the direction {}", stage,
                                    in_quotes(cell(direction_column))),
                        "write send_next or recv_next, or after the first stage send_prev or recv_prev");
        }
        event.kind = sends ? EventKind::send : EventKind::receive;
        event.slot = pp;
        event.peer = direction.ends_with("NEXT") ? stage + 1 : stage - 1;
        stages_ = std::max(stages_, event.peer + 1);
        if (!sends || (held_receive_ && held_receive_->peer != event.peer)) run_held_receive();
        if (sends) {
            scripts().back().run(std::move(event));
            run_held_receive();
        } else {
            held_receive_ = std::move(event);
        }
    }

    void run_held_receive() {
        if (held_receive_) scripts().back().run(*std::exchange(held_receive_, std::nullopt));
    }

    void end_section() {
        if (scripts().empty()) return;
        run_held_receive();
        if (epochs_ != 0 && scripts().back().events.empty()) std::swap(scripts().back(), initialisation_);
        initial_operations_ += std::exchange(initialisation_, {}).events.size();
    }

    /// Fills in the sizes of the groups that the file leaves out. Returns false if it cannot.
    bool infer_group_sizes() {
        const auto sections = static_cast<std::uint32_t>(scripts().size());
        sizes_[pp] = std::max({sizes_[pp], stages_, sections});
        if (sizes_[tp] == 0 && first_use_[tp] == 0) sizes_[tp] = 1;
        const std::uint64_t others = std::uint64_t{sizes_[tp]} * sizes_[pp];
        const std::uint64_t told =
            sizes_[all] != 0 ? sizes_[all] : (input_.world_size != 0 ? input_.world_size : hints_.gpus);
        if (sizes_[dp] == 0 && others != 0) sizes_[dp] = static_cast<std::uint32_t>(told / others);
        const std::uint64_t world = others * sizes_[dp];
        if (world > fabric::max_hosts || (world != 0 && told != 0 && world != told)) {
            throw InputError(
                {path_, first_use_[dp]},
                fmt::format("TP {} x DP {} x PP {} is not {} GPUs", sizes_[tp], sizes_[dp], sizes_[pp], told),
                "correct the group sizes or the count");
        }
        input_.world_size = static_cast<std::uint32_t>(world);
        if (sizes_[ep] == 0 && sizes_[ep_dp] != 0) sizes_[ep] = sizes_[dp] / sizes_[ep_dp];
        if (sizes_[ep] == 0 && sizes_[ep_tp] != 0 && sizes_[tp] != 0) sizes_[ep] = sizes_[ep_tp] / sizes_[tp];
        if (sizes_[ep] == 0)
            sizes_[ep] = hints_.ep != 0
                             ? hints_.ep
                             : std::uint32_t{first_use_[ep] + first_use_[ep_dp] + first_use_[ep_tp] == 0};

        if (sections < sizes_[pp]) {
            input_.refuse(
                {path_},
                fmt::format("it holds {} of {}", sections == 1 ? "only stage 0" : counted(sections, "stage"),
                            counted(sizes_[pp], "stage")),
                "put each stage's file after the one before, or use the SimAI workload that AICB writes for "
                "the same job");
        } else if (world == 0) {
            input_.needs_gpus = sizes_[tp] != 0;
            input_.refuse({path_}, "it does not say how large its groups are",
                          input_.needs_gpus ? "give --gpus N" : "add a comm_group_size column");
        } else if (sizes_[ep] == 0 || sizes_[dp] % sizes_[ep] != 0) {
            input_.refuse({path_, first_use_[ep]},
                          sizes_[ep] == 0 ? "it does not say how large its ep_group is"
                                          : "its EP does not divide its DP",
                          fmt::format("give --set job.0.ep=N, with a divisor of {}", sizes_[dp]));
        }
        return !input_.refusal;
    }

    /// The ranks of a group are evenly spaced.
    struct GroupShape {
        std::uint32_t size;
        std::uint32_t stride;
    };

    /// Ranks count through TP first, then EP, then the rest of DP, and PP last.
    GroupShape shape_of(AicbSlot slot) const {
        const std::uint32_t world = input_.world_size;
        const std::uint32_t per_stage = world / sizes_[pp];
        const std::uint32_t experts = sizes_[tp] * sizes_[ep];
        switch (slot) {
        case tp:
            return {sizes_[tp], 1};
        case dp:
            return {sizes_[dp], sizes_[tp]};
        case pp:
            return {sizes_[pp], per_stage};
        case ep:
            return {sizes_[ep], sizes_[tp]};
        case ep_dp:
            return {sizes_[dp] / sizes_[ep], experts};
        case ep_tp:
            return {experts, 1};
        case embedding:
            return {2, world - per_stage};
        default:
            return {world, 1};
        }
    }

    void place_ranks() {
        const std::uint32_t world = input_.world_size;
        const std::uint32_t per_stage = world / sizes_[pp];
        Trace& trace = input_.trace;
        for (std::uint32_t rank = 0; rank < world; ++rank) trace.ranks.push_back({rank / per_stage});
        for (std::uint32_t slot = 0; slot < slots; ++slot) {
            const AicbGroup& kind = row_of(aicb_groups, static_cast<AicbSlot>(slot));
            const GroupShape shape = shape_of(kind.value);
            for (std::uint32_t rank = 0; rank < world; ++rank) {
                if (trace.ranks[rank].groups.size() > slot) continue;
                // Only the first stage and the last share an embedding.
                const bool alone = (first_use_[slot] == 0 && slot != pp) ||
                                   (slot == embedding && (rank >= per_stage || sizes_[pp] == 1));
                Trace::Group group{std::string{kind.name}, {}, kind.parallelism};
                for (std::uint32_t i = 0; i < (alone ? 1 : shape.size); ++i) {
                    group.ranks.push_back(rank + i * shape.stride);
                    trace.ranks[group.ranks.back()].groups.push_back(
                        static_cast<std::uint32_t>(trace.groups.size()));
                }
                trace.groups.push_back(std::move(group));
            }
        }
    }

    std::string path_;
    LineReader lines_;
    TraceHints hints_;
    TraceInput input_;
    char separator_ = ',';
    std::string first_column_;
    std::size_t width_ = 0;
    /// The position of each AicbColumn in a row, or `width_` if the header lacks it.
    std::array<std::size_t, aicb_headings.size()> columns_{};
    std::string last_type_;
    std::optional<Operation> last_operation_;
    /// The size of each slot's group, and the line that first uses it. Both are 0 until they are known.
    std::array<std::uint32_t, slots> sizes_{};
    std::array<std::uint32_t, slots> first_use_{};
    std::uint32_t stages_ = 1;
    std::optional<TraceEvent> held_receive_;
    TraceScript initialisation_;
    std::size_t epochs_ = 0;
    std::size_t initial_operations_ = 0;
    std::size_t computations_ = 0;
    bool ended_ = false;
};

TraceInput read_aicb_csv(FileList files, TraceHints hints) {
    return AicbReader{only_file(files), hints}.read();
}

FormatMatch match_aicb_csv(const FileStart& start) {
    return certain_if(start.heading.find("COMM_TYPE") != std::string::npos ||
                      start.heading.starts_with("[RANK") || start.heading.starts_with("[PP_STAGE"));
}

}  // namespace

extern const FileFormat aicb_csv_format{
    .name = "aicb-csv", .title = "AICB's CSV", .match_start = match_aicb_csv, .read_trace = read_aicb_csv};

}  // namespace pcclab
