# Runs `bundle install`. Only if the registry cannot be reached, makes do with the machine's gems.
require "bundler"

# The last is a proxy's answer, at which Bundler crashes.
UNREACHABLE = /Could not (reach host|fetch specs from)|Network error while|HTTPFatalError: 50[234]/
GEMFILE = ".reprobot.gemfile"

output = IO.popen(%w[bundle install], err: %i[child out], &:read).scrub
status = $?
puts output
exit status.success? if status.success? || !output.match?(UNREACHABLE)

puts "The registry cannot be reached. Trying the machine's own gems."
$stdout.flush
exit if system("bundle", "install", "--local")

lacking = []
wanted = Bundler::Dsl.evaluate(Bundler.default_gemfile, nil, {}).dependencies
lines = wanted.select(&:should_include?).uniq(&:name).map do |gem|
  options = { group: gem.groups, require: gem.autorequire }.compact
  installed = Gem::Specification.find_all_by_name(gem.name).map(&:version)
  version = installed.select { |each| gem.requirement.satisfied_by?(each) }.max
  if gem.source.is_a?(Bundler::Source::Path) && !gem.source.is_a?(Bundler::Source::Git)
    next "gem #{gem.name.dump}, #{options.merge(path: gem.source.path.to_s)}"
  end

  instead = " (the machine's #{installed.max} was used)" if installed.any?
  lacking << "the gem #{gem.name} #{gem.requirement}#{instead}".sub(" >= 0", "") unless version
  "gem #{gem.name.dump}, #{(version || installed.max).to_s.dump}, #{options}" if installed.any?
end

# This still fails if the project's own gem depends on one that the machine lacks.
File.write(GEMFILE, lines.compact.join("\n"))
exit false unless system({ "BUNDLE_GEMFILE" => GEMFILE }, "bundle", "install", "--local")
exit false unless system("bundle", "config", "set", "--local", "gemfile", File.expand_path(GEMFILE))
lacking << "the locked versions of gems (the machine's were used)" if lacking.empty?
File.open(File.join(Dir.home, ".reprobot-missing"), "a") { |file| file.puts lacking }
