"""A script that identifies and kills a hanging test, since Surefire can only time a whole JVM."""

# It finds this run's JVMs by a variable that they inherit. A test method is the outermost one
# that reflection calls, apart from the frameworks' own. Five equal samples span the time limit.
WATCHDOG = r"""
method() {
  timeout 20 jstack "$1" 2>/dev/null | awk '
    /^"/ { if (found) exit; last = "" }
    $1 != "at" || $2 ~ /^java\.lang\.invoke\./ { next }
    $2 ~ /^(jdk\.internal|sun)\.reflect\./ && last != "" { found = last }
    { last = $2; sub(/\(.*/, "", last) }
    last ~ /^(java|jdk|sun|junit|org\.(junit|testng|apache\.maven\.surefire))\./ { last = "" }
    END { print found }'
}
declare -A seen count
while sleep "$1" && kill -0 "$2"; do
  for file in $(grep -lszx "REPROBOT_WATCHED=$3" /proc/[0-9]*/environ); do
    folder=${file%/*} pid=${file//[^0-9]/}
    [ "$(cat "$folder/comm")" = java ] && grep -qs surefirebooter "$folder/cmdline" || continue
    now=$(method "$pid")
    [[ -n $now && $now == "${seen[$pid]-}" ]] || count[$pid]=0
    seen[$pid]=$now count[$pid]=$((count[$pid] + 1))
    if [ "${count[$pid]}" -ge 5 ]; then
      echo "$now" >>"$4"
      kill -9 "$pid"
    fi
  done
done
"""
SAMPLE_INTERVALS = 4
