// Lays tables, prose and other parts out in a page's columns.
#include <opencv2/imgproc.hpp>

#include "data/synth/page_parts.h"
#include "data/synth/wear.h"

namespace detr::synth {
namespace {

constexpr int kLongSide = 1000;
constexpr int kLeastRoom = 40;

// A table is shrunk to fit, but no further than this.
constexpr double kLeastScale = 0.62;

Picture turned_anticlockwise(Picture picture) {
  const double width = picture.pixels.cols;
  const auto turn = [&](cv::Rect2d& box) { box = {box.y, width - box.br().x, box.height, box.width}; };
  for (auto& object : picture.objects) turn(object.second);
  for (auto& word : picture.words) turn(word.second);
  cv::rotate(picture.pixels, picture.pixels, cv::ROTATE_90_COUNTERCLOCKWISE);
  picture.objects[0].first = "table rotated";
  return picture;
}

cv::Size any_page_size(Random& random) {
  const cv::Size upright(random.integer(700, 780), kLongSide);
  return random.chance(0.1) ? cv::Size(upright.height, upright.width) : upright;
}

class PageWriter {
 public:
  PageWriter(const Stock& stock, Random& random)
      : stock_(stock),
        random_(random),
        page_{cv::Mat(any_page_size(random), CV_8UC3, cv::Scalar::all(255))},
        pen_(page_, random.pick(stock.families), random.uniform(10, 14.5)),
        leading_(pen_.size() * (random.chance(0.15) ? random.uniform(1.4, 2) : random.uniform(1.12, 1.35))),
        table_share_(random.pick(std::array{0.0, 0.25, 0.35, 0.35, 0.5, 0.9})) {}

  Picture run() && {
    const cv::Point margin{random_.integer(30, 100), random_.integer(50, 110)};
    cv::Rect body(margin, cv::Point(page_.pixels.size()) - margin);
    add_running_heads(body);
    if (random_.chance(0.05) && add_table(body, true) > body.y) return std::move(page_);
    if (random_.chance(0.25)) body.height = cvRound(body.height * random_.uniform(0.3, 1));
    const int columns = random_.pick(std::array{1, 1, 1, 1, 1, 1, 2, 2, 2, 3});
    if (columns > 1 && random_.chance(0.4)) {
      const bool at_top = random_.chance(0.7);
      const int height = at_top ? add_part(body) - body.y : body.height / 3;
      if (!at_top) fill({body.x, body.br().y - height + 12, body.width, height});
      body = {body.x, body.y + (at_top ? height : 0), body.width, body.height - height};
    }
    const int gutter = random_.integer(14, 34);
    const int pitch = (body.width + gutter) / columns;
    for (int i = 0; i < columns; ++i) fill({body.x + (i * pitch), body.y, pitch - gutter, body.height});
    return std::move(page_);
  }

 private:
  void add_running_heads(const cv::Rect& body) {
    for (const int y : {body.y - 38, body.br().y + 22}) {
      if (random_.chance(0.35)) continue;
      const std::string number = std::to_string(random_.integer(1, 300));
      if (random_.chance(0.12))
        page_.pixels({body.x, y - 4, body.width, 22}) = cv::Scalar::all(random_.integer(120, 230));
      if (random_.chance(0.7)) pen_.write(phrase(random_, 2, 8), cv::Point(body.x, y), body.br().x - 40);
      pen_.write(number, {body.br().x - pen_.width(number), 1.0 * y}, body.br().x + 1);
      const int rule = y < body.y ? y + 20 : y - 6;
      if (random_.chance(0.4)) cv::line(page_.pixels, {body.x, rule}, {body.br().x, rule}, cv::Scalar::all(30));
    }
  }

  void fill(cv::Rect room) {
    while (room.height >= kLeastRoom) {
      const int used = std::max(add_part(room) - room.y, 4);
      room = {room.x, room.y + used, room.width, room.height - used};
    }
  }

  // Returns where the next may begin.
  int add_part(cv::Rect room) {
    const int gap = random_.integer(6, 32);
    if (random_.chance(table_share_)) {
      if (const int end = add_table(room, false); end > room.y) return end + gap;
    }
    const bool prose = random_.chance(0.62);
    room.height =
        std::min(room.height, random_.chance(0.12) ? room.height : random_.integer(prose ? kLeastRoom : 110, 300));
    return (prose ? draw_prose : draw_other_part)(pen_, room, leading_, random_) + gap;
  }

  // Unless it does not fit.
  int add_table(const cv::Rect& room, bool turned) {
    Picture table = picture_of_whole_table(stock_, turned ? room.height : room.width, random_);
    if (turned) table = turned_anticlockwise(std::move(table));
    const double scale = std::min({1.0 * room.width / table.pixels.cols, 1.0 * room.height / table.pixels.rows, 1.15});
    if (scale < kLeastScale) return room.y;
    const cv::Size size(cvFloor(table.pixels.cols * scale), cvFloor(table.pixels.rows * scale));
    const cv::Point corner(room.x + (random_.chance(0.6) ? (room.width - size.width) / 2 : 0), room.y);
    cv::resize(table.pixels, page_.pixels({corner, size}), size, 0, 0, cv::INTER_AREA);
    const auto placed = [&](const cv::Rect2d& box) {
      return cv::Rect2d(box.tl() * scale, box.br() * scale) + cv::Point2d(corner);
    };
    page_.objects.emplace_back(table.objects[0].first, placed(table.objects[0].second));
    for (const auto& [text, box] : table.words) page_.words.emplace_back(text, placed(box));
    return room.y + size.height;
  }

  const Stock& stock_;
  Random& random_;
  Picture page_;
  Pen pen_;
  double leading_, table_share_;
};

}  // namespace

Picture picture_of_page(const Stock& stock, Random& random) {
  Picture page = PageWriter(stock, random).run();
  if (random.chance(0.25)) {
    wear(page.pixels, random);
    if (random.chance(0.4)) add_scanner_edge(page.pixels, random);
  }
  return page;
}

}  // namespace detr::synth
