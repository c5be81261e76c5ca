# Turns runner.sh's rows into the closing table, and into JSON in the file $JSON.
BEGIN { FS = "\t" }

$1 == "figure" {
  if (!($2 in figure)) figure_names[++figures] = $2
  figure[$2] = $3
}

$1 == "step" {
  steps = steps (steps ? ",\n" : "") "  {\"name\": " quoted($2) ", \"status\": \"" $3 "\", " \
    "\"seconds\": " $4 ", \"note\": " quoted($5) "}"
  count[$3]++
  note[$2] = $5
  if ($3 == "failed") failures = failures "FAILED   " $2 ": " $5 "\n"
  if ($3 == "skipped" && !skips[$5]++) { reasons[++reason_count] = $5; first_skipped[$5] = $2 }
}

function quoted(text,    i, letter, result) {
  for (i = 1; i <= length(text); i++) {
    letter = substr(text, i, 1)
    result = result (letter == "\\" || letter == "\"" ? "\\" letter : letter ~ /[ -~]/ ? letter : "?")
  }
  return "\"" result "\""
}

function known(name) { return name in figure ? figure[name] : "" }

# `ours` and `theirs` name figures, and `our_step` and `their_step` the steps that measure them.
function target(name, least, unit, ours, our_step, theirs, their_step,    ratio, verdict, text) {
  if (known(ours) + 0 > 0 && known(theirs) + 0 > 0) {
    ratio = figure[ours] / figure[theirs]
    verdict = ratio >= least ? "met" : "missed"
    text = sprintf("%.2fx (%s against %s %s)", int(100 * ratio + 1e-9) / 100, figure[ours],
      figure[theirs], unit)
  } else {
    ratio = "null"
    verdict = "not measured"
    text = note[known(ours) == "" ? our_step : their_step]
  }
  printf "%-30s %-6s %-13s %s\n", name, least "x", verdict, text
  targets = targets (targets ? ",\n" : "") "  {\"name\": " quoted(name) ", \"least\": " least \
    ", \"ratio\": " ratio ", \"verdict\": \"" verdict "\"}"
}

function show(name) { if (name in figure) printf "%-17s %s\n", name, figure[name] }

function show_best(label, prefix,    i, name, best) {
  for (i = 1; i <= figures; i++) {
    name = figure_names[i]
    if (index(name, prefix) == 1 && (best == "" || figure[name] + 0 > figure[best] + 0)) best = name
  }
  if (best != "") printf "%-17s %s %s (default: %s)\n", label, figure[best], best, known(prefix)
}

END {
  show("GPU"); show("CPUs"); show("nvJPEG back end"); show("Loader's decoder"); show("images")
  show_best("Fastest replay", "replay GB/s")
  show_best("Fastest loader", "C++ loader images/s")
  printf "\n%-30s %-6s %-13s %s\n", "Target", "Least", "Verdict", "Measured"
  target("verified replay / bare copy", 0.9, "GB/s", "replay GB/s", "replay against a bare copy",
    "bare copy GB/s", "replay against a bare copy")
  target("crops to 224 / torchvision", 3, "images/s", "Loader images/s", "speed of the Loader",
    "torchvision images/s", "speed of torchvision")
  target("crops to 224 / DALI", 1, "images/s", "Loader images/s", "speed of the Loader",
    "DALI images/s", "speed of DALI")
  printf "\n%s", failures
  for (i = 1; i <= reason_count; i++) {
    why = reasons[i]
    print "skipped  " (skips[why] > 1 ? skips[why] " steps" : first_skipped[why]) ": " why
  }
  printf "%d passed, %d failed, %d skipped in %d s. Exit code %d\n", count["passed"],
    count["failed"], count["skipped"], seconds, code

  for (i = 1; i <= figures; i++) {
    value = figure[figure_names[i]]
    listed = listed (i > 1 ? ",\n" : "") "  " quoted(figure_names[i]) ": " \
      (value ~ /^(0|[1-9][0-9]*)(\.[0-9]+)?$/ ? value : quoted(value))
  }
  printf("{\"exit_code\": %d, \"seconds\": %d,\n", code, seconds) > ENVIRON["JSON"]
  print "\"targets\": [\n" targets "],\n\"figures\": {\n" listed "},\n\"steps\": [\n" steps "]}" \
    > ENVIRON["JSON"]
}
