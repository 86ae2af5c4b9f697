#pragma once

#include <map>

#include "devtools/focus.hpp"
#include "elf/variables.hpp"
#include "results/run_record.hpp"
#include "system/table.hpp"

namespace pcclab {

/// The fields of each of `paths`. Throws InputError.
std::vector<cores::Field> find_fields(const std::shared_ptr<const cores::Image>& image, std::uint32_t slot,
                                      const std::vector<std::string>& paths);

/// Follows fields of the context, for the first flows in focus, and globals, for the first NICs.
class Watcher final : public cores::Monitor {
public:
    /// It passes over NICs that run anything but `image`.
    Watcher(std::shared_ptr<const cores::Image> image, const std::vector<cores::Field>& fields,
            const Focus& focus);

    void after(cores::Instance& nic, const cores::Handling& handling) override;

    /// A chart for each field, and watch.csv.
    void add_to(RunRecord& record) const;
    /// Each field's least, greatest and last value.
    Table table() const;

private:
    struct Line {
        void add(Time now, std::int64_t value);

        std::string name;
        /// The last value of each `grain` of time in which there was a change.
        std::vector<std::pair<Time, std::int64_t>> changes;
        Time grain = 1ns;
        std::int64_t least = INT64_MAX;
        std::int64_t greatest = INT64_MIN;
    };

    struct Watched {
        cores::Field field;
        /// By NIC and flow, in `lines`.
        std::map<std::pair<const cores::Instance*, std::uint32_t>, std::size_t> index;
        std::vector<Line> lines;
    };

    std::shared_ptr<const cores::Image> image_;
    Focus focus_;
    std::vector<Watched> watched_;
    std::string csv_ = "time_us,host,flow,event,field,value\n";
    std::uint64_t rows_cut_ = 0;
};

}  // namespace pcclab
