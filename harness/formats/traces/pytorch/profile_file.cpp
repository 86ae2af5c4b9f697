#include "formats/traces/pytorch/profile_file.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "formats/text/json_reader.hpp"
#include "formats/traces/nccl_names.hpp"
#include "support/text.hpp"
#include "workload/flow.hpp"
#include "workload/trace/trace.hpp"

namespace pcclab {
namespace {

bool is_nccl_kernel(std::string_view name) {
    if (name.starts_with("void ")) name.remove_prefix(5);
    return equal_ignoring_case(name.substr(0, 4), "nccl") || name.starts_with("rccl") ||
           name.starts_with("msccl");
}

/// These are the kernels of DeepEP, NVSHMEM, vLLM, Transformer Engine and PyTorch's symmetric memory.
bool is_foreign_communication(std::string_view name) {
    constexpr auto words = std::to_array<std::string_view>(
        {"nvshmem", "cross_device_reduce", "userbuffers_", "multimem_all_", "_shot_all_reduce"});
    return is_deepep_kernel(name) || std::ranges::any_of(words, [&](std::string_view word) {
               return name.find(word) != std::string_view::npos;
           });
}

bool is_send_or_receive(const ProfiledCall& call) {
    return operation_named(call.name) == Operation::send;
}

/// A call as the CPU recorded it.
struct CpuCall {
    ProfiledCall call;
    double time = 0;
    /// "External id" ties a kernel to the call inside which it was launched.
    std::string id;
    bool has_kernel = false;
};

struct KernelRecord {
    NcclKernel kernel;
    std::string id;
    /// "correlation" ties a kernel to its launch.
    std::optional<double> correlation;
    double launch_time = 0;
    /// The kernel's id is that of a call.
    bool is_tied = false;
};

struct KernelLaunch {
    double correlation;
    double time;
    bool is_graph;
};

class ProfileReader final : public JsonReader {
public:
    ProfileFile finish() {
        std::ranges::stable_sort(calls_, {}, &CpuCall::time);
        std::ranges::sort(launches_, {}, &KernelLaunch::correlation);
        for (KernelRecord& record : kernels_) find_launch(record);
        std::ranges::stable_sort(kernels_, {}, &KernelRecord::launch_time);
        tie_by_id();
        tie_batches();
        for (KernelRecord& record : kernels_) file_.nccl_kernels.push_back(std::move(record.kernel));
        std::ranges::stable_sort(file_.nccl_kernels, {}, &NcclKernel::time);
        return std::move(file_);
    }

private:
    enum class Category : std::uint8_t { other, kernel, runtime, gpu_annotation };

    std::uint32_t rank_in(std::string_view text) const {
        return static_cast<std::uint32_t>(integer(text, 0, fabric::max_hosts - 1));
    }

    /// PyTorch writes -1 for a rank that a call does not have.
    static std::optional<std::uint32_t> rank_if_any(std::string_view text) {
        const double rank = parse_number(text).value_or(-1);
        if (rank < 0 || rank > fabric::max_hosts) return std::nullopt;
        return static_cast<std::uint32_t>(rank);
    }

    void on_value(std::string_view text) override {
        if (key(0) == "traceEvents") {
            if (depth() == 3) on_event_member(text);
            if ((depth() == 4 || depth() == 5) && key(2) == "args") on_argument(key(3), text);
        } else if (key(0) == "distributedInfo") {
            if (depth() == 2 && key(1) == "rank") file_.rank = rank_in(text);
            if (depth() == 2 && key(1) == "world_size")
                file_.world_size = static_cast<std::uint32_t>(integer(text, 1, fabric::max_hosts));
            if (depth() == 4 && key(3) == "pg_name") group_.name = text;
            if (depth() == 5 && key(3) == "ranks") group_.ranks.push_back(rank_in(text));
        }
    }

    /// Members stay text until the event turns out to matter, since most events do not.
    void on_event_member(std::string_view text) {
        const std::string_view name = last_key();
        if (name == "cat") {
            if (equal_ignoring_case(trim(text), "kernel")) category_ = Category::kernel;
            if (text == "cuda_runtime" || text == "cuda_driver") category_ = Category::runtime;
            if (text == "gpu_user_annotation") category_ = Category::gpu_annotation;
        }
        if (name == "name") name_ = text;
        if (name == "ts") start_ = text;
        if (name == "dur") duration_ = text;
        if (line_ == 0) line_ = line();
    }

    ProfiledCall& call() { return call_ ? *call_ : call_.emplace(); }

    void on_argument(std::string_view name, std::string_view text) {
        if (name == "External id") id_ = text;
        if (name == "correlation") correlation_ = text;
        if (name == "device") device_ = text;
        if (name == "dtype") call().type = text;
        if (!name.empty() && name[0] >= 'A' && name[0] <= 'Z') on_call_argument(name, text);
    }

    void on_call_argument(std::string_view name, std::string_view text) {
        if (name == "Collective name") call().name = text;
        if (name == "Process Group Name" || (name == "Process Group ID" && call().group.empty()))
            call().group = text;
        if (name == "Process Group Ranks") call().ranks.append(text) += ' ';
        if (name == "In split size") call().in_splits.append(text) += ' ';
        if (name == "Out split size") call().out_splits.append(text) += ' ';
        if (name == "In msg nelems") call().in = number(text, 0, 1e15);
        if (name == "Out msg nelems") call().out = number(text, 0, 1e15);
        if (name == "Group size") call().group_size = rank_if_any(text).value_or(0);
        if (name == "Src Rank" || name == "Dst Rank") {
            if (const std::optional<std::uint32_t> peer = rank_if_any(text)) call().peer = peer;
        }
        if (name == "Rank") call().member = rank_if_any(text);
        if (name == "Seq") call().sequence = integer(text, -1, INT64_C(1) << 53);
        if (name == "Global rank start") call().first_rank = rank_if_any(text);
        if (name == "Global rank stride") call().rank_stride = rank_if_any(text);
    }

    void on_close() override {
        if (depth() == 3 && key(1) == "pg_config") {
            file_.groups[group_.name] = group_.ranks;
            group_ = {};
        }
        if (depth() != 2 || key(0) != "traceEvents") return;
        add_event();
        if (kernels_.size() + calls_.size() + annotations_.size() > max_trace_events / 2 ||
            file_.other_kernels.size() + launches_.size() > 10 * max_trace_events) {
            throw InputError(origin(), "there are too many kernels", "profile fewer steps");
        }
        category_ = Category::other;
        line_ = 0;
        call_.reset();
        for (std::string* text : {&name_, &start_, &duration_, &id_, &correlation_, &device_}) text->clear();
    }

    ProfileInterval interval() const {
        const std::optional<double> start = parse_number(start_);
        const std::optional<double> duration = parse_number(duration_);
        if (category_ != Category::kernel)
            return {start.value_or(0), start.value_or(0) + duration.value_or(0)};
        if (!start || !duration || *duration < 0 || std::abs(*start) + *duration > 1e17)
            throw InputError(origin(), "a kernel has no ts or dur that is a time", "capture the trace again");
        return {*start, *start + *duration};
    }

    void add_event() {
        // "wait" and "init" move no data, and a batch's own record has no sizes.
        const bool has_call = call_ && call_->in && !call_->name.empty() && call_->name != "wait" &&
                              call_->name != "init" && call_->name != "coalesced" &&
                              !call_->name.starts_with("batch_");
        if (has_call) call_->line = line_;
        if (has_call && (name_.starts_with("ncclDevKernel") || name_.starts_with("ncclKernel")))
            category_ = Category::kernel;
        if (id_ == "0") id_.clear();
        if (category_ == Category::kernel) {
            add_kernel(has_call);
        } else if (category_ == Category::runtime) {
            const std::optional<double> correlation = parse_number(correlation_);
            if (correlation && name_.find("Launch") != std::string::npos)
                launches_.push_back(
                    {*correlation, interval().start, name_.find("Graph") != std::string::npos});
        } else if (category_ == Category::other && has_call) {
            calls_.push_back({std::move(*call_), interval().start, id_});
        } else if (category_ == Category::other && name_.starts_with("nccl:") && !id_.empty()) {
            annotations_[id_] = interval().end;
        }
    }

    void add_kernel(bool has_call) {
        if (!is_nccl_kernel(name_)) {
            file_.other_kernels.push_back(interval());
            // PyTorch's check of a call's input has that call's sizes too, and sends nothing.
            const bool has_sizes = has_call && name_.find("checkForNaN") == std::string::npos;
            if ((has_sizes || is_foreign_communication(name_)) &&
                (file_.foreign_kernels++ == 0 ||
                 (is_deepep_kernel(name_) && !is_deepep_kernel(file_.foreign_kernel))))
                file_.foreign_kernel = name_;
            return;
        }
        if (!device_.empty()) file_.devices.insert(device_);
        kernels_.push_back({{name_, interval(), line_}, id_, parse_number(correlation_)});
        if (has_call) kernels_.back().kernel.calls.push_back(std::move(*call_));
    }

    void find_launch(KernelRecord& record) const {
        NcclKernel& kernel = record.kernel;
        const auto launch = std::ranges::lower_bound(launches_, record.correlation.value_or(-1), {},
                                                     &KernelLaunch::correlation);
        const auto annotation = annotations_.find(record.id);
        record.launch_time = kernel.time.start;
        if (launch != launches_.end() && launch->correlation == record.correlation) {
            record.launch_time = launch->time;
            kernel.has_launch = true;
            kernel.is_in_graph = launch->is_graph;
            // A kernel that the profiler could not tie to a call has its correlation for its id.
            if (parse_number(record.id) == record.correlation) record.id.clear();
        } else if (annotation != annotations_.end()) {
            record.launch_time = std::min(annotation->second, kernel.time.start);
            kernel.has_launch = true;
        }
    }

    /// NCCL may launch several kernels for one call, and the profiler gives each the sizes of the whole.
    void tie_by_id() {
        std::unordered_map<std::string_view, CpuCall*> by_id;
        for (CpuCall& call : calls_) {
            if (!call.id.empty()) by_id.try_emplace(call.id, &call);
        }
        for (KernelRecord& record : kernels_) {
            const auto found = by_id.find(record.id);
            if (found == by_id.end()) continue;
            record.is_tied = true;
            record.kernel.continues = std::exchange(found->second->has_kernel, true);
            if (record.kernel.continues) {
                record.kernel.calls.clear();
            } else if (record.kernel.calls.empty()) {
                record.kernel.calls = {found->second->call};
            } else {
                record.kernel.calls[0].first_rank = found->second->call.first_rank;
                record.kernel.calls[0].rank_stride = found->second->call.rank_stride;
            }
        }
    }

    /// A batch's kernel is launched after its calls have returned, so it takes the calls that still have
    /// none. A call on a group of one launches nothing, and a barrier may hold an AllReduce that has the
    /// kernel.
    void tie_batches() {
        std::vector<ProfiledCall> waiting;
        auto next = calls_.begin();
        const auto gather_until = [&](double time) {
            for (; next != calls_.end() && next->time <= time; ++next) {
                const ProfiledCall& call = next->call;
                if (!waiting.empty() && waiting.back().name == "barrier") waiting.pop_back();
                if (!next->has_kernel && operation_named(call.name) &&
                    (call.group_size != 1 || is_send_or_receive(call)))
                    waiting.push_back(call);
            }
        };
        const KernelRecord* batch = nullptr;
        for (KernelRecord& record : kernels_) {
            NcclKernel& kernel = record.kernel;
            gather_until(record.launch_time);
            if (kernel.continues || kernel.is_in_graph) continue;
            if (kernel.calls.empty()) {
                kernel.continues = waiting.empty() && batch != nullptr && batch->id == record.id;
                kernel.calls = std::exchange(waiting, {});
                if (!kernel.calls.empty()) batch = &record;
                continue;
            }
            batch = nullptr;
            // A kernel that has its own sizes may repeat a call that no id ties to it.
            const auto same = std::ranges::find(waiting, kernel.calls[0].name, &ProfiledCall::name);
            if (!record.is_tied && same != waiting.end()) waiting.erase(same);
        }
        gather_until(HUGE_VAL);
        file_.unlaunched = static_cast<std::size_t>(std::ranges::count_if(waiting, is_send_or_receive));
    }

    ProfileFile file_;
    Trace::Group group_;
    std::vector<KernelRecord> kernels_;
    std::vector<CpuCall> calls_;
    std::vector<KernelLaunch> launches_;
    /// When each of PyTorch's "nccl:" annotations ended, by its id.
    std::unordered_map<std::string, double> annotations_;

    /// These describe the current event.
    Category category_ = Category::other;
    std::uint32_t line_ = 0;
    std::string name_;
    std::string start_;
    std::string duration_;
    std::string id_;
    std::string correlation_;
    std::string device_;
    std::optional<ProfiledCall> call_;
};

}  // namespace

bool is_deepep_kernel(std::string_view name) {
    return name.find("deep_ep::") != std::string_view::npos ||
           name.find("dpsk::ep::") != std::string_view::npos;
}

ProfileFile read_profile_file(const fs::path& path) {
    ProfileReader reader;
    reader.read(path);
    return reader.finish();
}

}  // namespace pcclab
