#include "phrases.hpp"

#include <re2/re2.h>

#include "runbench/plugin/parsing/field_names.hpp"

namespace runbench::general {
namespace {

bool has_match(std::string_view text, const RE2& regex) {
  return RE2::PartialMatch({text.data(), text.size()}, regex);
}

}  // namespace

bool may_matter(std::string_view skeleton) {
  static const RE2 words(
      R"((?i)loss|step|iter|epoch|batch|update|train|tuning|val|test|done|finish|stop|success|mem|vram|time|speed)"
      R"(|throughput|[a-z]ps\b|/\s?[si\x01]|per.?sec|\x01it|损失|^\w+\W{1,3}\x02)",
      RE2::Latin1);
  return has_match(skeleton, words) || is_only_timestamp(skeleton);
}

bool is_only_timestamp(std::string_view skeleton) {
  static const RE2 prefix(
      R"(^\[?(\x01[-/]\x01[-/]\x01[ T])?\x01:\x01:[\x01\x02][-|:\[\]\s]*(INFO[-|:\]\s]*)?$)",
      RE2::Latin1);
  return has_match(skeleton, prefix);
}

bool shows_start_up(std::string_view line) {
  static const RE2 words(R"(Namespace\(|(?i:(config\w*|args|arguments|options|parameters)[:= ]+\{)"
                         R"(|\b(start(ing)? (to )?train(ing)?|training start(s|ed)?)\W*$)"
                         R"(|\b(start(ing)?|training) (\w+ )?for \d+ (\w+ )?epoch))",
                         RE2::Latin1);
  return has_match(line, words);
}

bool is_closing(std::string_view skeleton) {
  static const RE2 closing(
      R"((?i)\b((pre)?train(ing)?|fine-?tuning|optimization)( is| has| was| loop| process| run| job)? )"
      R"((successfully )?(complete|finished|done|over\b|ended|stopped))"
      R"(|\b(finish(ed)?|done|end of|completed?) (the )?training|training (time|took)|train_runtime)"
      R"(|early[ _]?stop(ping|ped)?( triggered| at| after|\W*$)|max_(steps|epochs)=.` reached)"
      R"(|saved final (weights|model)|exits successfully|^\W*(all )?(done|finished)\W*$)",
      RE2::Latin1);
  static const RE2 other(R"((?i)estimated|epoch\W*\x01\W*training t)", RE2::Latin1);
  return has_match(skeleton, closing) && !has_match(skeleton, other);
}

bool is_marked_as_evaluation(std::string_view skeleton) {
  static const RE2 split(
      R"((?i)\b(mode|split|phase|stage|subset|set|type|event|prefix)["']?\s?[:=]\s?["']?(val|eval|test|dev))"
      R"(|Saving dict for global step)",  // TensorFlow's Estimator reports an evaluation so.
      RE2::Latin1);
  static const RE2 suffix(
      R"((?i)([\[(|]\s?| on (the )?)(val|valid|validation|eval|test|dev)( set| data)?[\]).]?\s?$)",
      RE2::Latin1);
  static const RE2 training("(?i)train", RE2::Latin1);
  return has_match(skeleton, split) ||
         (has_match(skeleton, suffix) && !has_match(skeleton, training));
}

bool is_evaluation_title(std::string_view skeleton) {
  static const RE2 title(
      R"((?i)(^|[-:\]|]\s)[^\w\x01\x02]*((start|begin|running)\w* )?)"
      R"((val|valid|validat\w+|eval|evaluat\w+|test|testing)( (on|the))*( val\w*| test| dev)?( results?| set| data(set)?| phase| model)?)"
      R"(( in \w+ mode)?)"
      R"((( (for|at|on|after))? epoch\W*\x01(/\x01)?)?[^\w\x01\x02]*$)",
      RE2::Latin1);
  return has_match(skeleton, title);
}

bool mentions_other_work(std::string_view text) {
  static const RE2 words(
      R"((?i)\b(sav(e|ing)|(down|up)?load(ed|ing)?\b|checkpoint|ckpt|(read|scann|cach|generat)ing)"
      R"(|(pre)?process(ing)? (the )?(train\w* )?data|tokeniz|extract|prepar|convert))",
      RE2::Latin1);
  return has_match(text, words);
}

bool names_score(std::string_view name) {
  return scan::Words(name).has(
      "acc accuracy top auc f precision prec recall iou miou dice bleu rouge psnr ssim reward ndcg "
      "hr mrr map ap score");
}

bool may_name_loss(std::string_view name) {
  // A spread, as in `205.1 +-1.5`, has only a sign for a name.
  return name.find_first_not_of("+-/~± ") != std::string_view::npos && !names_score(name) &&
         !scan::Words(name).has(
             "lr learning time best reached temperature threshold sigma predicted prediction "
             "actual expected probability confidence") &&
         !scan::Words(name).has(
             "mfu hfu flop flops gflop gflops tflop tflops util utilization latency jitter "
             "bandwidth bw algbw busbw speed speedup efficiency temp power watts mem memory gpu "
             "cpu fwd bwd forward backward wait ms sec seconds gb gib mb mib progress scale norm");
}

bool suggests_loss(std::string_view name) {
  return scan::Words(name).has(
      "g d l gan gen disc adv real fake rec recon kl kld elbo ce bce nll mse rmse mae err error "
      "obj objective");
}

bool is_training_title(std::string_view skeleton) {
  static const RE2 title(R"((?i)(^|[-:\]|]\s)[^\w]*((start|begin|resum|continu|running)\w* )?)"
                         R"((training|fine-?tuning)[^\w]*$)",
                         RE2::Latin1);
  return has_match(skeleton, title);
}

bool names_evaluation_in_chinese(std::string_view name) {
  return scan::contains(name, "验证") || scan::contains(name, "测试");
}

bool names_loss_in_chinese(std::string_view name) {
  static const RE2 loss("(^| |训练|验证|测试|平均|集)损失$", RE2::Latin1);
  return has_match(name, loss);
}

Label label_in(std::string_view text) {
  const auto is_in_token = [](char c) {
    return scan::is_word(c) || c == '.' || c == '/' || c == '-';
  };
  Label label = Label::none;
  while (!text.empty()) {
    scan::take_while(text, [](char c) { return !scan::is_word(c); });
    std::string_view token = scan::take_while(text, is_in_token);
    token = token.substr(0, token.find_last_not_of("./-") + 1);
    if (token.find_first_of("./-") != std::string_view::npos) continue;
    const scan::Words words(token);
    if (scan::names_evaluation(words)) {
      label = Label::evaluation;
    } else if (scan::names_training(words)) {
      label = Label::training;
    }
  }
  return label;
}

}  // namespace runbench::general
