#include "workbench/web_server.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <httplib.h>
#include <nettle/memops.h>

#include <atomic>

#include "results/report.hpp"
#include "runtime/fault.hpp"
#include "system/machine.hpp"

namespace pcclab {
namespace {

constexpr std::size_t largest_request = 64 * std::size_t{1024};
constexpr std::size_t token_bytes = 16;

bool is_loopback(const std::string& address) {
    return address.starts_with("127.") || address == "::1";
}

/// Another site can point a name of its own at this machine, and its pages then count as ours. So the only
/// names are localhost and the machine's own. Any port is accepted, so that tunnels work.
bool is_our_host(std::string host, const ListenAddress& address) {
    host = host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
    in6_addr parsed{};
    if (inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1) {
        return is_loopback(host) || !is_loopback(address.host);
    }
    return host == "localhost" || (!is_loopback(address.host) && host == machine_name());
}

/// Returns why the request is refused, or null if it is allowed.
const char* refusal_of(const httplib::Request& request, const std::string& prefix,
                       const ListenAddress& address) {
    const std::string host = request.get_header_value("Host");
    if (!is_our_host(host, address)) return "This server does not go by that name.\n";
    if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host)
        return "Other sites' pages may not use this server.\n";
    if (request.path.size() < prefix.size() ||
        memeql_sec(request.path.data(), prefix.data(), prefix.size()) == 0) {
        return "Open the whole address that `pcclab serve` printed.\n";
    }
    // The library sets no limit on a body that comes in chunks or compressed.
    if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding"))
        return "Send a plain body, with its length.\n";
    return nullptr;
}

/// Sends the content as a stream of known length, so that the library does not spend seconds compressing it.
void send(httplib::Response& response, std::string content, const char* type) {
    const auto held = std::make_shared<const std::string>(std::move(content));
    if (held->empty()) return;
    response.set_content_provider(held->size(), type,
                                  [held](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
                                      return offset <= held->size() && length <= held->size() - offset &&
                                             sink.write(held->data() + offset, length);
                                  });
}

void send_failure(httplib::Response& response, const std::exception_ptr& failure) {
    const auto fail = [&](int status, const std::exception& error) {
        response.status = status;
        send(response, to_text({{"error", error.what()}}), "application/json");
    };
    try {
        std::rethrow_exception(failure);
    } catch (const std::runtime_error& error) {
        fail(400, error);
    } catch (const Json::exception& error) {
        fail(400, error);
    } catch (const std::exception& error) {
        fail(500, error);
    }
}

Json parse_body(const std::string& text) {
    return Json::parse(text.empty() ? "{}" : text, [](int depth, Json::parse_event_t, Json&) {
        if (depth > 4)
            throw InputError({}, "this request is nested too deeply", "see docs/running/workbench.md");
        return true;
    });
}

void add_routes(httplib::Server& server, Workbench& workbench, const std::string& prefix) {
    using httplib::Request, httplib::Response;
    constexpr const char* html = "text/html; charset=utf-8";
    server.Get(prefix, [prefix](const Request&, Response& response) { response.set_redirect(prefix + '/'); });
    server.Get(prefix + '/', [](const Request&, Response& response) {
        send(response, build_page("workbench.js", nullptr, true), html);
    });
    server.Get(prefix + "/results/(.{1,1000})", [&](const Request& request, Response& response) {
        const fs::path name = request.matches[1].str();
        // A result may be a stranger's, so its page gets none of the workbench's rights.
        response.set_header("Content-Security-Policy",
                            "sandbox allow-scripts allow-downloads; default-src 'none'; script-src "
                            "'unsafe-inline'; style-src 'unsafe-inline'; img-src data:");
        send(response, workbench.result_file(name),
             name.extension() == ".csv" ? "text/csv; charset=utf-8" : html);
    });
    server.Post(prefix + "/api/([a-z]{1,20})", [&](const Request& request, Response& response) {
        Json answer;
        // A mistake in what was typed is an answer like any other, and no failure of the request.
        try {
            answer = workbench.answer(request.matches[1].str(), parse_body(request.body));
        } catch (const InputError& error) {
            answer = {{"error", error.what()}};
        } catch (const cores::FirmwareFault& fault) {
            answer = {{"error", fault.what()}};
        }
        send(response, to_compact_text(answer), "application/json");
    });
    server.set_exception_handler([](const Request&, Response& response, const std::exception_ptr& failure) {
        send_failure(response, failure);
    });
}

}  // namespace

void serve_workbench(Workbench& workbench, ListenAddress address,
                     const std::function<void(const std::string&)>& ready) {
    address.check();
    const std::string prefix = '/' + random_hex(token_bytes);
    httplib::Server server;
    // By default the library would share a busy port with whoever has it.
    server.set_socket_options([](int socket) {
        const int yes = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    server.set_payload_max_length(largest_request)
        .set_keep_alive_max_count(1)
        .set_keep_alive_timeout(1)
        .set_tcp_nodelay(true);
    server.set_default_headers({{"Cache-Control", "no-store"},
                                {"Referrer-Policy", "same-origin"},
                                {"X-Content-Type-Options", "nosniff"},
                                {"X-Frame-Options", "DENY"}});
    server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
        const char* refusal = refusal_of(request, prefix, address);
        if (refusal == nullptr) return httplib::Server::HandlerResponse::Unhandled;
        response.status = 403;
        response.set_content(refusal, "text/plain");
        return httplib::Server::HandlerResponse::Handled;
    });
    add_routes(server, workbench, prefix);

    const int port = address.port == 0                                 ? server.bind_to_any_port(address.host)
                     : server.bind_to_port(address.host, address.port) ? address.port
                                                                       : -1;
    if (port < 0) address.fail_to_bind("--port");
    address.port = port;
    catch_interrupts();
    std::atomic<bool> has_ended = false;
    std::thread listener{[&] {
        server.listen_after_bind();
        has_ended = true;
    }};
    while (!server.is_running() && !has_ended) std::this_thread::sleep_for(1ms);
    const bool is_everywhere = address.host == "0.0.0.0" || address.host == "::";
    ready("http://" + ListenAddress{is_everywhere ? "localhost" : address.host, port}.text() + prefix + '/');
    while (!interrupted() && !has_ended) std::this_thread::sleep_for(20ms);
    // A run dies with the thread that started it, so the runs are closed before the server stops.
    workbench.close();
    server.stop();
    listener.join();
}

}  // namespace pcclab
