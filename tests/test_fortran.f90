! The generic interface in four precisions, LAPACK's argument numbers, and a caller with no module.
program test_fortran
    use tile
    implicit none
    integer, parameter :: n = 50, lda = 53
    real :: s(lda, n)
    double precision :: d(lda, n)
    complex :: c(lda, n)
    complex(kind(1d0)) :: z(lda, n), phase(lda, n)
    character(100) :: message
    integer :: i, j, info

    call tile_set('TILE_MIN_N', '0   ', info)
    call tile_set('TILE_NB', '8', info)
    call expect(info == 0, 'tile_set')
    call tile_set('TILE_NB', 'huge', info)
    call tile_error_message(message)
    call expect(info == TILE_ERROR_SETTING .and. index(message, 'TILE_NB') == 1, 'a bad setting')

    ! min(i, j) has a factor of ones, and phases carry over to the factor.
    d = reshape([((min(i, j), i = 1, lda), j = 1, n)], [lda, n])
    phase = reshape([(((0d0, 1d0)**(i - j), i = 1, lda), j = 1, n)], [lda, n])
    s = real(d)
    z = d * phase
    c = cmplx(z)
    call tile_potrf('L', n, s, lda, info)
    call expect(info == 0 .and. all([(all(abs(s(j:n, j) - 1) < 1e-5), j = 1, n)]), 'single')
    call tile_potrf('Upper', n, c, lda, info)
    call expect(info == 0 .and. all([(all(abs(c(:j, j) - phase(:j, j)) < 1e-5), j = 1, n)]), 'complex')
    call tile_potrf('l', n, z, lda, info)
    call expect(info == 0 .and. all([(all(abs(z(j:n, j) - phase(j:n, j)) < 1d-13), j = 1, n)]), 'z')

    call tile_dpotrf('X', n, d, lda, info)
    call expect(info == -1, 'uplo')
    call tile_dpotrf('L', -1, d, lda, info)
    call expect(info == -2, 'n')
    call tile_dpotrf('L', n, d, n - 1, info)
    call expect(info == -4, 'lda')

    d(30, 30) = 29
    call factor_without_module(n, d, lda, info)
    call expect(info == 30 .and. all(abs(d(:29, 29) - 1) < 1d-13), 'a zero pivot')
contains
    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop what
    end subroutine
end program
