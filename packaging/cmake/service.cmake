# systemd looks for these under /usr and /usr/local, always in lib.
install(DIRECTORY packaging/systemd/ DESTINATION lib/systemd/system COMPONENT daemon
    FILES_MATCHING PATTERN "fftd*")
install(FILES packaging/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME fftd.conf
    COMPONENT daemon)

foreach(command fftd fftctl)
    install(FILES packaging/completion/fftd.bash RENAME ${command}
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
