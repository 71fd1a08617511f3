// A SoapySDR driver whose radio hears one tone at 100.25 MHz, and overflows once.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <chrono>
#include <complex>
#include <thread>

class Tone : public SoapySDR::Device {
    double rate = 1e6, center = 0, gain = 0;
    long long position = 0, reads = 0;

public:
    size_t getNumChannels(const int direction) const { return direction == SOAPY_SDR_RX; }
    void setSampleRate(const int, const size_t, const double value) { rate = value; }
    double getSampleRate(const int, const size_t) const { return rate; }
    void setFrequency(const int, const size_t, const double value, const SoapySDR::Kwargs &) { center = value; }
    double getFrequency(const int, const size_t) const { return center; }
    void setGain(const int, const size_t, const double value) { gain = value; }
    double getGain(const int, const size_t) const { return gain; }
    SoapySDR::Stream *setupStream(const int, const std::string &, const std::vector<size_t> &, const SoapySDR::Kwargs &)
    {
        return (SoapySDR::Stream *)this;
    }
    int activateStream(SoapySDR::Stream *, const int, const long long, const size_t) { return 0; }
    int readStream(SoapySDR::Stream *, void *const *buffers, const size_t, int &flags, long long &time, const long)
    {
        if (++reads == 4) {
            position += 777;
            return SOAPY_SDR_OVERFLOW;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(4));
        flags = SOAPY_SDR_HAS_TIME, time = position * 1e9 / rate;
        for (int n = 0; n < 4096; n++)
            ((std::complex<float> *)buffers[0])[n] =
                std::polar(0.01 * std::pow(10, gain / 20), 2 * M_PI * (100.25e6 - center) / rate * position++);
        return 4096;
    }
};

static SoapySDR::KwargsList find(const SoapySDR::Kwargs &) { return {{{"label", "tone"}}}; }
static SoapySDR::Device *make(const SoapySDR::Kwargs &) { return new Tone; }
static SoapySDR::Registry registered("tone", &find, &make, SOAPY_SDR_ABI_VERSION);
