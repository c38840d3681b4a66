# Loaded through RUBYOPT. It selects the tests of RSpec, minitest and test-unit, and writes a line
# of JSON as each starts and ends. It requires nothing, which could clash with the bundle's versions.
module ReprobotRecorder
  REPORT = File.open("#{__dir__}/report.jsonl", "ab")
  ROOT, FOLDER, MODULES, NAMES, DONE = File.read("#{__dir__}/orders", encoding: "UTF-8")
                                           .split("\0", -1).map { |each| each.split("\n") }
  BASE = "#{File.realpath(ROOT[0])}/"
  TEST_FILE = Regexp.new(MODULES[0])
  Test = Struct.new(:id, :file)

  @done = DONE.to_h { |id| [id, true] }
  @counts = Hash.new(0)
  @unloadable = {}
  @homes = {}.compare_by_identity

  class << self
    # Where each test class was defined, and each known test by the framework's own key.
    attr_accessor :homes, :tests

    def write(event, **fields)
      pairs = { event: event, pid: $$, **fields }.map do |name, value|
        text = utf8(value)[0, 8000].gsub(/["\\\x00-\x1f]/) { |each| format("\\u%04x", each.ord) }
        %("#{name}":"#{text}")
      end
      REPORT.syswrite("{#{pairs.join(",")}}\n")
    end

    def utf8(value)
      value.to_s.dup.force_encoding("UTF-8").scrub
    end

    def relative(path)
      utf8(File.expand_path(path.to_s)).delete_prefix(BASE)
    end

    def test_file?(path)
      TEST_FILE.match?(relative(path).delete_prefix(FOLDER[0].to_s))
    end

    # Call it once for each test, in a steady order: a repeated name gets a number.
    def identify(path, *names)
      REPORT.flock(File::LOCK_EX) # from now on, a new Ruby process is one that a test started
      write("loaded") if @counts.empty?
      file = relative(path)
      id = [file, *names].map { |each| utf8(each) }.join("::").gsub(BASE, "")[0, 1000].strip
      id = id.gsub(/(?<=:0x)\h{8,}/, "").gsub(/[\p{Cc}\p{Cf}]/) { |each| each.dump[1..-2] }
      count = @counts[id] += 1
      Test.new(count == 1 ? id : "#{id}[#{count}]", file)
    end

    # An inherited test belongs to the file of the class that inherits it.
    def file_of(type, name)
      method = type.instance_method(name)
      own = method.source_location&.first
      (own if own && method.owner == type && test_file?(own)) || homes[type] || own
    end

    def chosen?(test)
      return false if @done[test.id] || @unloadable[test.file]

      NAMES.empty? || NAMES.any? do |name|
        test.id == name || test.id.start_with?("#{name}/", "#{name}::", "#{name}[")
      end
    end

    def started(test)
      write("started", **test.to_h) if test
    end

    def finished(test, status, message = "")
      write("finished", **test.to_h, status: status, message: message) if test
    end

    def describe(error)
      return "" unless error

      frames = Array(error.backtrace).map { |each| utf8(each) }
      own = frames.select { |each| each.start_with?(BASE, "./") }.first(8)
      parts = error.respond_to?(:all_exceptions) ? error.all_exceptions.map { |e| describe(e) } : []
      ["#{error.class}: #{utf8(error.message).strip}", *parts, *own].join("\n")
    end

    # Load a test file. If it cannot be loaded, record why, and let the others run.
    def loading(path)
      @is_loading = true
      yield
    rescue ScriptError, StandardError, SystemExit => e
      @unloadable[relative(path)] = true
      write("unloadable", file: relative(path), message: describe(e))
    ensure
      @is_loading = false
    end

    def loading?
      @is_loading
    end
  end

  # Rake's loader and `ruby -e` require the test files from the top level.
  module Main
    private def require(path)
      is_test = path.to_s.match?(%r{(\A|/)(tests?|specs?)/.*\.rb\z}) && File.file?(path)
      is_test && !ReprobotRecorder.loading? ? ReprobotRecorder.loading(path) { super } : super
    end
  end

  module Homes
    def inherited(type)
      paths = caller_locations.map(&:absolute_path).compact.select { |p| p.start_with?(BASE) }
      ReprobotRecorder.homes[type] = paths.find { |p| ReprobotRecorder.test_file?(p) } || paths[0]
      super
    end
  end

  module MinitestCase
    # Minitest shuffles its tests, so all are named before the first one runs.
    def self.identify_all
      ::Minitest::Runnable.runnables.each_with_object({}) do |type, tests|
        (type <= ::Minitest::Test ? type.runnable_methods.sort : []).each do |name|
          path = ReprobotRecorder.file_of(type, name)
          title = type.respond_to?(:desc) ? name.sub(/\Atest_\d{4,}_/, "") : name
          tests[[type, name]] = ReprobotRecorder.identify(path, type.name, title)
        end
      end
    end

    def run(*)
      test = (ReprobotRecorder.tests ||= MinitestCase.identify_all)[[self.class, name.to_s]]
      return super unless test

      unless ReprobotRecorder.chosen?(test)
        self.time = 0
        return defined?(::Minitest::Result) ? ::Minitest::Result.from(self) : self
      end
      ReprobotRecorder.started(test)
      super.tap do
        faults = failures.reject { |each| each.is_a?(::Minitest::Skip) }
        status = faults.any? ? "failed" : failures.any? ? "skipped" : "passed"
        error = faults.first || failure
        error = error.error if error.is_a?(::Minitest::UnexpectedError)
        ReprobotRecorder.finished(test, status, ReprobotRecorder.describe(error))
      end
    end
  end

  module TestUnitCase
    def run(*)
      return super if Thread.current[:reprobot_test] # a test that runs another

      path = ReprobotRecorder.file_of(self.class, method_name)
      test = ReprobotRecorder.identify(path, self.class.name, local_name)
      return unless ReprobotRecorder.chosen?(test)

      begin
        ReprobotRecorder.started(Thread.current[:reprobot_test] = test)
        super
      ensure
        Thread.current[:reprobot_test] = nil
      end
      own = current_result.faults.select { |each| each.test_name == name }
      faults = own.select { |each| %w[Failure Error].include?(each.label) }
      skips = own.select { |each| %w[Omission Pending].include?(each.label) }
      status = faults.any? ? "failed" : skips.any? ? "skipped" : "passed"
      ReprobotRecorder.finished(test, status, (faults + skips).first&.long_display)
    end
    ruby2_keywords :run if respond_to?(:ruby2_keywords, true)
  end

  module RSpecConfiguration
    def load_spec_files
      super
      ReprobotRecorder.tests ||= ::RSpec.world.all_examples.to_h do |example|
        groups = example.example_group.parent_groups.reverse.map(&:description)
        own = example.metadata[:description].to_s
        title = [*groups, own.empty? ? "(unnamed)" : own].join(" > ")
        [example, ReprobotRecorder.identify(example.metadata[:rerun_file_path], title)]
      end
    end

    private def load_file_handling_errors(method, path)
      return super if method != :load || ReprobotRecorder.tests

      ReprobotRecorder.loading(path) { load(path) }
    end
  end

  module RSpecFilter
    def prune(examples)
      super.select do |example|
        test = ReprobotRecorder.tests&.[](example)
        !test || ReprobotRecorder.chosen?(test)
      end
    end
  end

  module RSpecReporter
    def example_started(example)
      ReprobotRecorder.started(ReprobotRecorder.tests&.[](example))
      super
    end

    def example_finished(example)
      result = example.execution_result
      status = result.status == :pending ? "skipped" : result.status
      message = result.exception ? ReprobotRecorder.describe(result.exception) : result.pending_message
      ReprobotRecorder.finished(ReprobotRecorder.tests&.[](example), status, message)
      super
    end

    def notify_non_example_exception(error, context)
      ReprobotRecorder.write("error", message: "#{context}\n#{ReprobotRecorder.describe(error)}")
      super
    end

    def fail_fast_limit_met?
      false
    end
  end

  HOOKS = {
    "Minitest::Test" => [MinitestCase, Homes],
    "Test::Unit::TestCase" => [TestUnitCase, Homes],
    "RSpec::Core::Configuration" => [RSpecConfiguration],
    "RSpec::Core::FilterManager" => [RSpecFilter],
    "RSpec::Core::Reporter" => [RSpecReporter]
  }.freeze

  if REPORT.flock(File::LOCK_SH | File::LOCK_NB)
    REPORT.flock(File::LOCK_UN)
    TOPLEVEL_BINDING.receiver.extend(Main)
    name_of = Module.instance_method(:name)
    TracePoint.new(:class) do |point|
      hook, class_hook = HOOKS[name_of.bind(point.self).call]
      point.self.prepend(hook) if hook
      point.self.singleton_class.prepend(class_hook) if class_hook
    end.enable
  end
end
