! Solves the generalized eigenproblem A x = lambda B x, with tile and then with LAPACK alone, and
! times each step. Usage: example_eigenproblem [ORDER]
program eigenproblem
    use, intrinsic :: iso_fortran_env, only: int64
    use tile
    implicit none
    external :: dpotrf, dsygst, dsyevd, dtrsm
    character(*), parameter :: steps(*) = [character(5) :: 'start', 'potrf', 'sygst', 'syevd', 'trsm']
    double precision, allocatable :: a(:, :), b(:, :), x(:, :), factor(:, :), lambda(:)
    double precision :: seconds(size(steps), 2), ratios(2)
    integer(int64) :: last_count
    integer :: n, i, j

    n = order()
    allocate (a(n, n), b(n, n), lambda(n))
    do concurrent (j = 1:n, i = 1:n)
        a(i, j) = cos(dble(i) * j)
        b(i, j) = 1 / (1d0 + abs(i - j))
    end do

    do i = 1, 2
        x = a
        factor = b
        call solve(i == 1, seconds(:, i))
        ratios(i) = residual_ratio()
    end do

    print '(a, i0, a, g0.9, a, g0.9)', 'n = ', n, ', eigenvalues from ', lambda(1), ' to ', lambda(n)
    print '(a8, 2a12)', 'seconds', 'with tile', 'LAPACK'
    print '(a8, 2f12.4)', (trim(steps(i)), seconds(i, :), i = 1, size(steps))
    print '(a8, 2f12.4)', 'whole', sum(seconds, 1)
    print '(a8, 2es12.1)', 'residual', ratios
    if (.not. all(ratios < 30)) error stop 'the residual is too large'

contains

    integer function order()
        character(40) :: text
        integer :: status
        order = 600
        if (command_argument_count() == 0) return
        call get_command_argument(1, text)
        read (text, '(i40)', iostat=status) order
        ! syevd counts its 2 n^2 entries of workspace in 32 bits.
        if (status /= 0 .or. order < 1 .or. order > 32000) &
            error stop 'ORDER must be a whole number from 1 to 32000'
    end function

    ! Turns x from A into the eigenvectors, and factor from B into its factor L.
    subroutine solve(with_tile, times)
        logical, intent(in) :: with_tile
        double precision, intent(out) :: times(:)
        integer :: info

        call system_clock(last_count)
        if (with_tile) call start_devices()
        times(1) = lap()

        if (with_tile) then
            call tile_dpotrf('L', n, factor, n, info)
        else
            call dpotrf('L', n, factor, n, info)
        end if
        call check(info, with_tile)
        times(2) = lap()

        ! C = L^-1 A L^-T has the same eigenvalues.
        if (with_tile) then
            call tile_dsygst(1, 'L', n, x, n, factor, n, info)
        else
            call dsygst(1, 'L', n, x, n, factor, n, info)
        end if
        call check(info, with_tile)
        times(3) = lap()

        call diagonalize()
        times(4) = lap()

        ! Its eigenvectors are L^T x.
        if (with_tile) then
            call tile_dtrsm('L', 'L', 'T', 'N', n, n, 1d0, factor, n, x, n, info)
            call check(info, with_tile)
        else
            call dtrsm('L', 'L', 'T', 'N', n, n, 1d0, factor, n, x, n)
        end if
        times(5) = lap()
    end subroutine

    ! A program's first call starts CUDA. This one only keeps that time apart from potrf's.
    subroutine start_devices()
        double precision, allocatable :: leading(:, :)
        integer :: m, info
        m = min(n, 512)
        allocate (leading, source=b(:m, :m))
        call tile_dpotrf('L', m, leading, m, info)
        call check(info, .true.)
    end subroutine

    subroutine diagonalize()
        double precision, allocatable :: work(:)
        integer, allocatable :: iwork(:)
        integer :: info
        allocate (work(1 + 64 * n + 2 * n**2), iwork(3 + 5 * n))
        call dsyevd('V', 'L', n, x, n, lambda, work, size(work), iwork, size(iwork), info)
        call check(info, .false.)
    end subroutine

    ! Applies A X - B X Lambda and X^T B X - I to one vector, in units of n rounding errors.
    double precision function residual_ratio()
        double precision :: v(n), xv(n), scaled(n), residual, orthogonality
        v = sin([(dble(j), j = 1, n)])
        xv = matmul(x, v)
        scaled = matmul(x, lambda * v)
        residual = norm2(matmul(a, xv) - matmul(b, scaled)) / (maxval(abs(lambda)) * norm2(xv))
        scaled = matmul(b, xv)
        orthogonality = norm2(matmul(scaled, x) - v) / norm2(v)
        residual_ratio = (residual + orthogonality) / (n * epsilon(1d0))
    end function

    double precision function lap()
        integer(int64) :: count, rate
        call system_clock(count, rate)
        lap = dble(count - last_count) / dble(rate)
        last_count = count
    end function

    subroutine check(info, from_tile)
        integer, intent(in) :: info
        logical, intent(in) :: from_tile
        character(200) :: message
        if (info == 0) return
        write (message, '(a, i0)') 'LAPACK gave info = ', info
        if (from_tile) call tile_error_message(message)
        error stop trim(message)
    end subroutine
end program
