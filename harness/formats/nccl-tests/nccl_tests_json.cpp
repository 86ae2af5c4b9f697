// Reads the JSON that nccl-tests writes with -J.
#include <fmt/core.h>

#include <utility>

#include "formats/nccl-tests/nccl_tests_printed.hpp"
#include "formats/text/json_reader.hpp"
#include "support/text.hpp"
#include "workload/flow.hpp"

namespace pcclab::nccl_tests {
namespace {

class JsonOutputReader final : JsonReader {
public:
    PrintedOutput read_output(const fs::path& path) {
        output_.add_test({path, 1});
        read(path);
        add_unlisted_devices();
        return std::move(output_);
    }

private:
    PrintedTest& printed() { return output_.tests[0]; }

    std::uint32_t up_to(std::string_view text, std::uint32_t least, std::uint32_t most) const {
        return static_cast<std::uint32_t>(integer(text, least, most));
    }

    void on_value(std::string_view text) override {
        const std::string_view section = key(0);
        if (section == "results" && depth() == 3) read_row_value(trim(text));
        if (section == "results" && depth() == 4 && is_half(key(2))) read_half_value(text);
        if (section == "config" && depth() == 2) read_option(text);
        if (section == "config" && depth() == 4 && key(1) == "devices") read_device_value(text);
        if (section == "args" && printed().program.empty()) printed().program = fs::path{text}.filename();
        if (section == "nccl_version") printed().test.nccl_version = version_text(up_to(text, 0, INT32_MAX));
        if (section == "out_of_bounds" && last_key() == "count") printed().failed_its_check = text != "0";
        if (section == "average_bus_bandwidth" && last_key() == "bandwidth")
            printed().average_busbw = figure_in(text, 1e9);
        if (const std::size_t equals = text.find('='); section == "env" && equals != std::string_view::npos)
            output_.add_variable(text.substr(0, equals), text.substr(equals + 1));
    }

    void on_close() override {
        if (key(0) == "results" && depth() == 3 && is_half(key(2))) close_half();
        if (key(0) == "results" && depth() == 2) close_row();
        if (key(0) != "config" || key(1) != "devices" || depth() != 3) return;
        if (printed().devices.size() == fabric::max_hosts)
            throw InputError(origin(), "there are too many ranks", "check that it is the right file");
        if (device_.host.empty() || device_.host == "null")
            throw InputError(origin(), "a device has no `hostname`", "give the output as it was written");
        device_.line = line();
        printed().devices.push_back(std::exchange(device_, {}));
    }

    static bool is_half(std::string_view name) { return name == "out_of_place" || name == "in_place"; }

    void read_option(std::string_view text) {
        const std::string_view name = last_key();
        if (name == "nthreads") threads_ = up_to(text, 1, fabric::max_gpus_per_server);
        if (name == "ngpus") gpus_per_thread_ = up_to(text, 1, fabric::max_gpus_per_server);
        if (name == "aggregated_iterations") printed().test.aggregated = up_to(text, 1, most_aggregated);
        if (name == "graph") printed().uses_graphs = text != "0";
        if (name == "blocking_collectives") printed().blocks = text != "false" && text != "0";
    }

    void read_device_value(std::string_view text) {
        const std::string_view name = last_key();
        if (name == "rank") device_.rank = up_to(text, 0, fabric::max_hosts - 1);
        if (name == "group") device_.group = integer(text, INT32_MIN, INT32_MAX);
        if (name == "hostname") device_.host = text.substr(0, longest_name);
        if (name == "device") device_.index = up_to(text, 0, fabric::max_hosts - 1);
        if (name == "device_info") device_.name = printable(trim(text).substr(0, longest_name));
    }

    void read_row_value(std::string_view text) {
        const std::string_view name = last_key();
        if (name == "size") size_ = Bytes{integer(text, 0, largest_transfer.count())};
        if (name == "count") row_.count = integer(text, 0, largest_transfer.count());
        if (name == "type") row_.type = printable(text);
        if (name == "redop") row_.reduction = printable(text);
        if (name == "root" && text != "-1") row_.root = up_to(text, 0, fabric::max_hosts - 1);
    }

    void read_half_value(std::string_view text) {
        const std::string_view name = last_key();
        printed().test.has_cpu_times |= name == "cpu_time";
        if (name == "time" || name == "cpu_time") figures_[0] = text;
        if (name == "alg_bw") figures_[1] = text;
        if (name == "bus_bw") figures_[2] = text;
        if (name == "nwrong" && text != "null") wrong_ = number(text, 0, 1e30);
    }

    void close_half() {
        std::optional<NcclTest::Measurement> half = measurement_of(figures_[0], figures_[1], figures_[2]);
        if (!half) {
            throw InputError(
                origin(),
                fmt::format("{} lacks a number for `time`, `alg_bw` or `bus_bw`", in_quotes(key(2))),
                "give the output as it was written");
        }
        half->checked = wrong_.has_value();
        half->wrong = std::exchange(wrong_, std::nullopt);
        (key(2) == "in_place" ? row_.in_place : row_.out_of_place) = half;
        figures_ = {};
    }

    /// A program that fails closes its JSON, and leaves its last row with no figures.
    void close_row() {
        row_.line = line();
        row_.size = size_.value_or(Bytes{});
        if (size_ && (row_.out_of_place || row_.in_place)) {
            output_.add_row(row_, origin());
        } else if (printed().broken_lines.empty() || printed().broken_lines.back() != line()) {
            printed().broken_lines.push_back(line());
        }
        row_ = {};
        size_.reset();
    }

    /// The JSON lists only the first GPU of each process.
    void add_unlisted_devices() {
        std::vector<Device>& devices = printed().devices;
        const std::uint32_t each = threads_ * gpus_per_thread_;
        std::vector<Device> all;
        for (std::uint32_t process = 0; process < devices.size(); ++process) {
            if (devices[process].rank != all.size() || all.size() + each > fabric::max_hosts) return;
            for (std::uint32_t gpu = 0; gpu < each; ++gpu) {
                Device& device = all.emplace_back(devices[process]);
                device.rank += gpu;
                device.index += gpu;
            }
        }
        devices = std::move(all);
    }

    PrintedOutput output_;
    std::uint32_t threads_ = 1;
    std::uint32_t gpus_per_thread_ = 1;
    Device device_;
    NcclTest::Row row_;
    std::optional<Bytes> size_;
    /// The time and the two bandwidths, as they are written.
    std::array<std::string, 3> figures_;
    std::optional<double> wrong_;
};

}  // namespace

PrintedOutput read_json_output(const fs::path& path) {
    return JsonOutputReader{}.read_output(path);
}

}  // namespace pcclab::nccl_tests
