#include "drivers/docker/frames.hpp"

#include <boost/endian/conversion.hpp>

namespace troupe::drivers::docker {
namespace {

constexpr std::size_t header_size = 8;
constexpr std::size_t longest_message = 16384;

// 0 if the first is not whole.
std::size_t message_size(std::string_view bytes) {
  const auto space = bytes.find(' ');
  if (space == std::string_view::npos) return 0;
  const auto most = space + 1 + longest_message;
  const auto end = bytes.substr(0, most).find('\n');
  if (end != std::string_view::npos) return end + 1;
  return bytes.size() >= most ? most : 0;
}

}  // namespace

std::size_t frame_reader::take_frame(std::string_view bytes, const visitor& visit) const {
  if (form_ != framing::headers) {
    const auto size = form_ == framing::none ? bytes.size() : message_size(bytes);
    if (size > 0) visit(output_stream::out, bytes.substr(0, size));
    return size;
  }
  if (bytes.size() < header_size) return 0;
  const std::size_t size =
      boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&bytes[4]));
  if (bytes.size() < header_size + size) return 0;
  // The third stream is for the engine's own complaints.
  if (bytes[0] < 3) {
    visit(bytes[0] == 2 ? output_stream::error : output_stream::out,
          bytes.substr(header_size, size));
  }
  return header_size + size;
}

void frame_reader::read(std::string_view piece, const visitor& visit) {
  const auto all = std::move(unread_.append(piece));
  std::string_view left = all;
  while (const auto taken = take_frame(left, visit)) left.remove_prefix(taken);
  unread_ = std::string(left);
}

void frame_reader::finish(const visitor& visit) {
  if (form_ == framing::lines && !unread_.empty()) visit(output_stream::out, unread_);
  unread_.clear();
}

}  // namespace troupe::drivers::docker
