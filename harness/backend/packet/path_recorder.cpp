#include "backend/packet/path_recorder.hpp"

#include "units/count_of.hpp"

namespace pcclab {

void PathRecorder::follow(const fabric::QpSpec& spec, bool is_from_start) {
    constexpr std::size_t most_paths = 16;
    const fabric::Wiring& wiring = deployment_.fabric().wiring();
    const fabric::NodeId leaf = wiring.peer_node(spec.ends.source);
    std::vector<fabric::PortId> ports;
    if (spec.planes > 1) {
        for (std::uint32_t plane = 0; plane < spec.planes; ++plane) ports.push_back(spec.ends.source + plane);
    } else if (wiring.topology().is_switch(leaf)) {
        for (const fabric::LocalPort hop :
             deployment_.scenario().routes->next_hops(leaf, spec.ends.destination))
            ports.push_back(wiring.first_port(leaf) + hop);
    }
    if (ports.size() < 2) return;
    for (const fabric::PortId port : std::span{ports}.first(std::min(most_paths, ports.size())))
        paths_.push_back({port, is_from_start ? Bytes{} : deployment_.fabric().port(port).bytes_sent()});
}

void PathRecorder::sample(std::size_t interval) {
    if (!deployment_.scenario().fabric.nic.is_uet()) return;
    for (std::size_t node = 0; node < looked_at_.size() && paths_.empty(); ++node) {
        const auto& qps = deployment_.nodes()[node].transport.send_qps();
        for (std::size_t& next = looked_at_[node]; next < qps.size() && paths_.empty(); ++next) {
            if (qps[next].spec && !qps[next].spec->label.signals()) follow(*qps[next].spec, interval == 0);
        }
    }
    for (Path& path : paths_)
        path.sent.sample(interval, count_of(deployment_.fabric().port(path.port).bytes_sent() - path.before));
}

void PathRecorder::halve() {
    for (Path& path : paths_) path.sent.halve();
}

Panel PathRecorder::panel(Time start, std::span<const Time> times) const {
    constexpr double bytes_to_gigabits = 8e-9;
    Panel panel{"path_load", "Load by path, on the ports among which one flow chooses", "Gb/s"};
    for (const Path& path : paths_)
        panel.lines.push_back(path.sent.line(deployment_.fabric().wiring().name_of(path.port),
                                             bytes_to_gigabits, start, times));
    return panel;
}

}  // namespace pcclab
