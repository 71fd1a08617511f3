id: fosphorpy_qt_sink_c
label: fosphorpy Sink (Qt)
category: '[Core]/Instrumentation/QT'
flags: [python, need_qt_gui]

parameters:
- id: wintype
  label: Window
  dtype: enum
  default: window.WIN_BLACKMAN_hARRIS
  options: [window.WIN_BLACKMAN_hARRIS, window.WIN_HANN, window.WIN_HAMMING, window.WIN_BLACKMAN,
            window.WIN_RECTANGULAR, window.WIN_KAISER, window.WIN_FLATTOP]
  option_labels: [Blackman-Harris, Hann, Hamming, Blackman, Rectangular, Kaiser, Flat-top]
- id: freq_center
  label: Centre (Hz)
  dtype: real
  default: '0'
- id: freq_span
  label: Sample rate
  dtype: real
  default: samp_rate
- id: fft_size
  label: FFT size
  dtype: int
  default: '1024'
- id: overlap
  label: Overlap
  dtype: real
  default: '0.75'
- id: follow_tags
  label: Follow tags
  dtype: bool
  default: 'True'
- id: gui_hint
  label: GUI hint
  dtype: gui_hint
  hide: part

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: message
  id: freq
  optional: true

templates:
  imports: |-
    from gnuradio.fft import window
    import fosphorpy.gnuradio
  make: |-
    fosphorpy.gnuradio.qt_sink_c(fft_size=${fft_size}, overlap=${overlap}, follow_tags=${follow_tags})
    self.${id}.set_fft_window(${wintype})
    self.${id}.set_frequency_range(${freq_center}, ${freq_span})
    ${gui_hint() % ('self.%s.widget()' % id)}
  callbacks:
  - set_fft_window(${wintype})
  - set_frequency_range(${freq_center}, ${freq_span})
  - widget().configure(fft_size=${fft_size}, overlap=${overlap})

documentation: |-
  A real-time spectrum display with persistence and a waterfall. Press ? in it for the keys.
  A click sends ("freq" . Hz). With Follow tags, rx_rate and rx_freq tags set the axis; turn that off after a
  decimator or a frequency shift, which pass a radio's tags on unchanged.

file_format: 1
