// A SoapySDR driver whose radio hears one tone at 100.25 MHz. With like=NAME it has a real driver's quirks.
// It names on stdout what it is asked to set, if it is given verbose=1.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <chrono>
#include <complex>
#include <iostream>
#include <stdexcept>
#include <thread>

using SoapySDR::Kwargs;
using SoapySDR::Range;
using SoapySDR::RangeList;
using SoapySDR::Stream;

class Tone : public SoapySDR::Device {
    std::string like;
    bool verbose;
    double rate = 1e6, stated_rate = 1e6, center = 2.4e9, gain = 0;
    long long position = 0, reads = 0;
    double queued_center = 0;
    int queued_reads = 0;

    void say(const std::string &what) const
    {
        if (verbose)
            std::cout << what << std::endl;
    }

public:
    Tone(Kwargs arguments) : like(arguments["like"]), verbose(arguments.count("verbose"))
    {
        gain = like == "sdrplay" ? 40 : like == "airspyhf" ? 12 : 0;
    }
    std::string getDriverKey() const { return like; }
    size_t getNumChannels(const int direction) const { return direction == SOAPY_SDR_RX; }

    std::vector<double> listSampleRates(const int, const size_t) const
    {
        return like == "airspy" || like == "hackrf" ? std::vector<double>{2.5e6, 10e6} : std::vector<double>{};
    }
    void setSampleRate(const int, const size_t, const double value)
    {
        say("rate");
        stated_rate = value;
        if (like != "airspy" || value == 2.5e6 || value == 10e6)
            rate = value;
    }
    double getSampleRate(const int, const size_t) const { return stated_rate; }

    RangeList getFrequencyRange(const int, const size_t) const { return {Range(50e6, 6e9)}; }
    void setFrequency(const int, const size_t, const double value, const Kwargs &)
    {
        say("frequency");
        if (like == "strict" && value > 200e6)
            throw std::runtime_error("out of range");
        if (like == "plutosdr" && value < 325e6)
            return;
        if (like == "unflushed" && reads)
            queued_center = center, queued_reads = 200;
        center = value;
    }
    double getFrequency(const int, const size_t) const { return center; }

    std::vector<std::string> listGains(const int, const size_t) const { return {like == "sdrplay" ? "IFGR" : "LNA"}; }
    Range getGainRange(const int, const size_t) const { return Range(0, 48); }
    void setGain(const int, const size_t, const double value)
    {
        say("gain");
        gain = std::clamp(like == "airspyhf" ? 6 * std::floor(value / 6) : value, 0., 48.);
    }
    double getGain(const int, const size_t) const { return gain; }

    RangeList getBandwidthRange(const int, const size_t) const { return {Range(2e5, 2e5), Range(1e6, 1e6), Range(5e6, 5e6)}; }
    void setBandwidth(const int, const size_t, const double value) { say("bandwidth " + std::to_string(int(value))); }

    Stream *setupStream(const int, const std::string &, const std::vector<size_t> &, const Kwargs &)
    {
        say("stream");
        return (Stream *)this;
    }
    size_t getStreamMTU(Stream *) const { return like == "remote" ? 357 : 4096; }
    int activateStream(Stream *, const int, const long long, const size_t) { return 0; }
    int readStream(Stream *stream, void *const *buffers, const size_t, int &flags, long long &time, const long)
    {
        const int count = getStreamMTU(stream);
        if (++reads == 4 && (like == "overflowing" || like == "lime" || like == "remote")) {
            position += 777;
            if (like == "overflowing")
                return SOAPY_SDR_OVERFLOW;
        }
        const bool is_queued = queued_reads > 0 && queued_reads--;
        if (!is_queued && like != "remote")
            std::this_thread::sleep_for(std::chrono::duration<double>(count / rate));
        flags = SOAPY_SDR_HAS_TIME, time = position * 1e9 / rate + (like == "jittery" ? reads * reads % 7 * 1e5 : 0);
        const double size = 0.01 * std::pow(10, (like == "sdrplay" ? 40 - gain : gain) / 20);
        const double turn = 2 * M_PI * (100.25e6 - (is_queued ? queued_center : center)) / rate;
        for (int n = 0; n < count; n++)
            ((std::complex<float> *)buffers[0])[n] = std::polar(size, turn * position++);
        return count;
    }
};

static SoapySDR::KwargsList find(const Kwargs &) { return {{{"label", "tone"}}}; }
static SoapySDR::Device *make(const Kwargs &arguments) { return new Tone(arguments); }
static SoapySDR::Registry registered("tone", &find, &make, SOAPY_SDR_ABI_VERSION);
